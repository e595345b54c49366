package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.spi.Kind;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Streams data from each node to the next. All work at once, each a little behind the last. */
final class Chain {
    private Chain() {}

    /** A prefix, and the transfer that is writing it. */
    private record Prefix(Span span, @Nullable Transfer writer) {}

    static void broadcast(Schedule schedule, Subgroup nodes, int root, Span data) {
        Transfer received =
                nodes.rank() == root
                        ? null
                        : schedule.receive(nodes.node(nodes.after(-1)), Piece.of(data));
        if (nodes.after(1) != root) {
            schedule.send(nodes.node(nodes.after(1)), data).trail(received);
        }
        schedule.endStep();
    }

    /**
     * Starts beside the root and goes round. That keeps operands in order if the root is the first
     * node or the last. It needs two nodes.
     */
    static void reduce(
            Schedule schedule, Subgroup nodes, int root, Span input, @Nullable Span result) {
        int onward = root == 0 ? -1 : 1;
        Span partial = input;
        Transfer received = null;
        if (nodes.after(-onward) != root) {
            partial = result == null ? schedule.scratch(input.length()) : result;
            received =
                    schedule.receive(
                            nodes.node(nodes.after(-onward)), new Piece(partial, input, root == 0));
        }
        if (result == null) {
            schedule.send(nodes.node(nodes.after(onward)), partial).trail(received);
        }
        schedule.endStep();
    }

    /** Passes each node's blocks round the ring of nodes. */
    static void allGather(Schedule schedule, Subgroup nodes, IntFunction<List<Span>> blocks) {
        passRound(schedule, nodes, blocks, null);
    }

    /**
     * Folds each part of the buffer on its way round the ring, and then passes it round again. It
     * reorders operands.
     */
    static void allReduce(Schedule schedule, Subgroup nodes, Span input, Span result, int width) {
        int size = nodes.size();
        Span partial = input.part(nodes.after(-1), size, width);
        Transfer received = null;
        for (int hop = 1; hop < size; hop++) {
            schedule.send(nodes.node(nodes.after(1)), partial).trail(received);
            int part = nodes.after(-1 - hop);
            partial = (part == nodes.rank() ? result : result.first()).part(part, size, width);
            received =
                    schedule.receive(
                            nodes.node(nodes.after(-1)),
                            new Piece(partial, input.part(part, size, width), true));
        }
        passRound(schedule, nodes, part -> List.of(result.part(part, size, width)), received);
    }

    /** Takes the transfer that is still writing this node's blocks, if there is one. */
    private static void passRound(
            Schedule schedule,
            Subgroup nodes,
            IntFunction<List<Span>> blocks,
            @Nullable Transfer writer) {
        Transfer received = writer;
        for (int hop = 1; hop < nodes.size(); hop++) {
            schedule.send(nodes.node(nodes.after(1)), blocks.apply(nodes.after(1 - hop)))
                    .trail(received);
            received =
                    schedule.receive(
                            nodes.node(nodes.after(-1)),
                            Piece.all(blocks.apply(nodes.after(-hop))));
        }
        schedule.endStep();
    }

    /** Passes the prefix through all ranks in order, and so crosses at each change of node. */
    static void scan(Schedule schedule, Spans spans) {
        Runs runs = schedule.nodes().runs(0, Runs.FoldOrder.ORDERED);
        for (int run : runs.byNode()[schedule.node()]) {
            int[] ranks = runs.ranks()[run];
            boolean last = run == runs.size() - 1;
            Transfer received =
                    run == 0
                            ? null
                            : schedule.receive(runs.nodes()[run - 1], entry(spans, ranks[0]));
            Prefix prefix = along(schedule, spans, ranks, received, !last);
            if (!last) {
                schedule.send(runs.nodes()[run + 1], prefix.span).trail(prefix.writer);
            }
        }
        copyFirstInput(schedule, spans, runs.ranks()[runs.byNode()[schedule.node()][0]]);
        schedule.endStep();
    }

    /** Gives a run's ranks their results, from the fold of all earlier runs. */
    static void finishScan(Schedule schedule, Spans spans, int[] ranks, @Nullable Span before) {
        along(
                schedule,
                spans,
                ranks,
                before == null ? null : schedule.local(before, entry(spans, ranks[0])),
                false);
        copyFirstInput(schedule, spans, ranks);
    }

    private static void copyFirstInput(Schedule schedule, Spans spans, int[] ranks) {
        if (ranks[0] == 0 && spans.facts().kind() == Kind.SCAN) {
            schedule.copy(spans.sent(0, 0), spans.received(0, 0));
        }
    }

    /** Returns the piece that turns the prefix before a rank into its result. */
    private static Piece entry(Spans spans, int rank) {
        return new Piece(
                spans.received(rank, 0),
                spans.facts().kind() == Kind.SCAN ? spans.sent(rank, 0) : null,
                false);
    }

    /**
     * Works out the results of a run's other ranks from that of its first.
     *
     * @param onward whether to return the fold up to the run's end
     */
    private static Prefix along(
            Schedule schedule, Spans spans, int[] ranks, @Nullable Transfer first, boolean onward) {
        boolean inclusive = spans.facts().kind() == Kind.SCAN;
        Prefix prefix =
                new Prefix(ranks[0] == 0 ? spans.sent(0, 0) : spans.received(ranks[0], 0), first);
        for (int i = 1; i < ranks.length + (onward && !inclusive ? 1 : 0); i++) {
            int added = ranks[inclusive ? i : i - 1];
            if (added == 0 && i == ranks.length) {
                break;
            }
            Span target =
                    i < ranks.length
                            ? spans.received(ranks[i], 0)
                            : schedule.scratch(prefix.span.length());
            Piece piece = new Piece(target, added == 0 ? null : prefix.span, true);
            prefix =
                    new Prefix(
                            target,
                            schedule.local(spans.sent(added, 0), piece).trail(prefix.writer));
        }
        return prefix;
    }
}
