package io.flinkcollectives.internal.communicator;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.call.Team;
import io.flinkcollectives.spi.Kind;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Derives communicators from one. Only {@code split} and {@code splitInTwo} communicate. */
final class Splits {
    private static final int LOCAL_TURN = 1;
    private static final int MERGE_TURN = 2;

    /** Each rank tells the others its color, its key and its next ticket. */
    private static final int FIELDS = 3;

    private final Context context;
    private final Team team;
    private long turn;
    private @Nullable DefaultCommunicator local;
    private @Nullable DefaultCommunicator merged;

    Splits(Context context) {
        this.context = context;
        this.team = context.team();
        this.turn = team.isInter() ? MERGE_TURN : 0;
    }

    DefaultCommunicator split(int color, int key) {
        long[] all = gather(Kind.SPLIT, color, key);
        int[] first = withColor(all, color, 0, team.firstSize());
        int[] second = withColor(all, color, team.firstSize(), team.total());
        if (team.isInter() && (first.length == 0 || second.length == 0)) {
            throw context.refuse(
                    new IllegalArgumentException(
                            "The color "
                                    + color
                                    + " occurs in only one group of the inter-communicator"));
        }
        return derive(first, second, ++turn, color, takeTicket(all, team.isInter()));
    }

    DefaultCommunicator splitInTwo(boolean first) {
        if (team.isInter()) {
            throw context.refuse(
                    new IllegalArgumentException(
                            "An inter-communicator has no splitInTwo; merge it first"));
        }
        long[] all = gather(Kind.SPLIT_IN_TWO, first ? 0 : 1, 0);
        int[] firstGroup = withColor(all, 0, 0, team.total());
        if (firstGroup.length == 0 || firstGroup.length == team.total()) {
            throw context.refuse(
                    new IllegalArgumentException(
                            "splitInTwo needs two groups, but every rank gave first = " + first));
        }
        return derive(
                firstGroup, withColor(all, 1, 0, team.total()), ++turn, 0, takeTicket(all, true));
    }

    DefaultCommunicator local() {
        if (local == null) {
            local =
                    derive(
                            team.own(),
                            new int[0],
                            LOCAL_TURN,
                            team.own()[0],
                            context.ticket() + LOCAL_TURN);
        }
        return local;
    }

    DefaultCommunicator merge() {
        requireInter("merge");
        if (merged == null) {
            merged =
                    derive(
                            IntStream.range(0, team.total()).toArray(),
                            new int[0],
                            MERGE_TURN,
                            0,
                            context.ticket() + MERGE_TURN);
        }
        return merged;
    }

    void requireInter(String method) {
        if (!team.isInter()) {
            throw context.refuse(
                    new IllegalArgumentException(method + " needs an inter-communicator"));
        }
    }

    /** Returns every index's fields. */
    private long[] gather(Kind kind, int color, int key) {
        Context whole = team.isInter() ? merge().context() : context;
        long[] all = new long[FIELDS * team.total()];
        whole.run(
                Calls.check(
                                Kind.ALL_GATHER,
                                whole.team(),
                                Buffer.of(
                                        new long[] {
                                            color, key, context.self().lanes().nextTicket()
                                        }),
                                Buffer.of(all),
                                null,
                                0,
                                null)
                        .declaredAs(Signature.of(kind)));
        return all;
    }

    /** Takes a ticket that is new to all ranks and, for two groups, those of its derived forms. */
    private long takeTicket(long[] all, boolean inter) {
        long ticket =
                IntStream.range(0, team.total())
                        .mapToLong(index -> all[FIELDS * index + 2])
                        .max()
                        .orElseThrow();
        context.self().lanes().takeTicketsBelow(ticket + 1 + (inter ? MERGE_TURN : 0));
        return ticket;
    }

    private static int[] withColor(long[] all, int color, int from, int to) {
        return IntStream.range(from, to)
                .filter(index -> all[FIELDS * index] == color)
                .boxed()
                .sorted(Comparator.comparingLong(index -> all[FIELDS * index + 1]))
                .mapToInt(Integer::intValue)
                .toArray();
    }

    private DefaultCommunicator derive(
            int[] first, int[] second, long itsTurn, int name, long ticket) {
        int[] indexes = IntStream.concat(Arrays.stream(first), Arrays.stream(second)).toArray();
        return new DefaultCommunicator(
                context.derive(team.subset(indexes, first.length), itsTurn, name, ticket));
    }
}
