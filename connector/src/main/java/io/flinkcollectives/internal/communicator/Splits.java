package io.flinkcollectives.internal.communicator;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.context.Lanes;
import io.flinkcollectives.spi.Kind;
import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Derives communicators from one. Those that take a new ticket communicate. */
final class Splits {
    private static final int LOCAL_TURN = 1;
    private static final int MERGE_TURN = 2;

    /** Each rank tells the others its color, its key and its next ticket. */
    private static final int FIELDS = 3;

    private final Context context;
    private final Groups groups;
    private final Lanes lanes;
    private long turn;
    private @Nullable DefaultCommunicator local;
    private @Nullable DefaultCommunicator merged;

    Splits(Context context) {
        this.context = context;
        this.groups = context.groups();
        this.lanes = context.self().lanes();
        this.turn = groups.isInter() ? MERGE_TURN : 0;
    }

    /** Returns null for a color that only one of two groups has. */
    @Nullable DefaultCommunicator split(int color, int key) {
        long[] all = gather(Kind.SPLIT, color, key);
        int[] first = withColor(all, color, 0, groups.firstSize());
        int[] second = withColor(all, color, groups.firstSize(), groups.total());
        long ticket = takeTicket(all, groups.isInter());
        turn++;
        return groups.isInter() && (first.length == 0 || second.length == 0)
                ? null
                : derive(first, second, turn, color, ticket, true);
    }

    @Nullable DefaultCommunicator splitByJvm() {
        return split(groups.node(groups.self()), 0);
    }

    DefaultCommunicator groupedByJvm() {
        return requireNonNull(split(0, inThisJvm(groups.own()).min().orElseThrow()));
    }

    private IntStream inThisJvm(int[] indexes) {
        return Arrays.stream(indexes)
                .filter(index -> groups.node(index) == groups.node(groups.self()));
    }

    DefaultCommunicator splitOnLane(int[] colors) {
        int color = colors[groups.self()];
        int[] part = Arrays.stream(groups.own()).filter(index -> colors[index] == color).toArray();
        return derive(part, new int[0], ++turn, color, context.ticket(), false);
    }

    DefaultCommunicator splitInTwo(boolean first) {
        if (groups.isInter()) {
            throw context.refuse("An inter-communicator has no splitInTwo; merge it first");
        }
        long[] all = gather(Kind.SPLIT_IN_TWO, first ? 0 : 1, 0);
        int[] firstGroup = withColor(all, 0, 0, groups.total());
        if (firstGroup.length == 0 || firstGroup.length == groups.total()) {
            throw context.refuse(
                    "splitInTwo needs two groups, but every rank gave first = " + first);
        }
        return derive(
                firstGroup,
                withColor(all, 1, 0, groups.total()),
                ++turn,
                0,
                takeTicket(all, true),
                true);
    }

    DefaultCommunicator local() {
        if (local == null) {
            int[] own = groups.own();
            local =
                    derive(
                            own,
                            new int[0],
                            LOCAL_TURN,
                            own[0],
                            context.ticket() + LOCAL_TURN,
                            false);
        }
        return local;
    }

    DefaultCommunicator merge() {
        requireInter("merge");
        if (merged == null) {
            int[] all = IntStream.range(0, groups.total()).toArray();
            merged = derive(all, new int[0], MERGE_TURN, 0, context.ticket() + MERGE_TURN, false);
        }
        return merged;
    }

    void requireInter(String method) {
        if (!groups.isInter()) {
            throw context.refuse(method + " needs an inter-communicator");
        }
    }

    /** Returns every index's fields. */
    private long[] gather(Kind kind, int color, int key) {
        Context whole = groups.isInter() ? merge().context() : context;
        long[] all = new long[FIELDS * groups.total()];
        Buffer<long[]> own = Buffer.of(new long[] {color, key, lanes.nextTicket()});
        whole.run(
                Calls.check(Kind.ALL_GATHER, whole.groups(), own, Buffer.of(all), null, 0, null)
                        .declaredAs(Signature.of(kind)));
        return all;
    }

    /** Takes a ticket that is new to all ranks and, for two groups, those of its derived forms. */
    private long takeTicket(long[] all, boolean inter) {
        long ticket =
                IntStream.range(0, groups.total())
                        .mapToLong(index -> all[FIELDS * index + 2])
                        .max()
                        .orElseThrow();
        lanes.takeTicketsBelow(ticket + 1 + (inter ? MERGE_TURN : 0));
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
            int[] first, int[] second, long itsTurn, int name, long ticket, boolean met) {
        int[] indexes = IntStream.concat(Arrays.stream(first), Arrays.stream(second)).toArray();
        return new DefaultCommunicator(
                context.derive(groups.subset(indexes, first.length), itsTurn, name, ticket, met));
    }
}
