package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.Groups;
import org.jspecify.annotations.Nullable;

/** One worker's slice of the blocks of its node's ranks. */
record Spans(NodeCall call, Facts facts, int slice, int slices) {
    Span sent(int rank, int slot) {
        return sent(facts.nodes().alone(rank), slot);
    }

    /** Returns the fold of these ranks' blocks. */
    Span sent(int[] ranks, int slot) {
        return of(Span.Area.SEND, ranks, null, slot);
    }

    Span received(int rank, int slot) {
        return received(facts.nodes().alone(rank), slot);
    }

    Span received(int[] ranks, int slot) {
        return of(Span.Area.RECEIVE, ranks, null, slot);
    }

    Span of(Span.Area area, int[] ranks, int @Nullable [] slots, int slot) {
        int length = count(area, ranks[0], slots == null ? slot : slots[0]);
        for (int i = 1; facts.bytes() < 0 && i < ranks.length; i++) {
            int other = count(area, ranks[i], slots == null ? slot : slots[i]);
            if (other != length) {
                Groups groups = facts.nodes().groups();
                throw new CollectiveException(
                        call.id()
                                .countsDiffer(
                                        "rank %s %s %s elements where rank %s has %s"
                                                .formatted(
                                                        groups.worldRank(ranks[0]),
                                                        area == Span.Area.SEND
                                                                ? "sends"
                                                                : "expects",
                                                        length,
                                                        groups.worldRank(ranks[i]),
                                                        other)));
            }
        }
        return new Span(area, ranks, slots, slot, 0, length).part(slice, slices, facts.width());
    }

    /** Checks a block that stays on this node. */
    void checkLengths(Span sent, Span received) {
        if (sent.length() != received.length()) {
            Groups groups = facts.nodes().groups();
            throw new CollectiveException(
                    call.id()
                            .lengthsDiffer(
                                    groups.worldRank(sent.ranks()[0]),
                                    sent.length(),
                                    groups.worldRank(received.ranks()[0]),
                                    received.length()));
        }
    }

    private int count(Span.Area area, int rank, int slot) {
        return area == Span.Area.SEND ? call.sent(rank, slot) : call.received(rank, slot);
    }
}
