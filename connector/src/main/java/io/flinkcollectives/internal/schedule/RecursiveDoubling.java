package io.flinkcollectives.internal.schedule;

import java.util.Arrays;

/** Sends the whole buffer in each of about log2 p steps, and keeps operands in order. */
final class RecursiveDoubling {
    private RecursiveDoubling() {}

    /**
     * Swaps partial results between ever larger halves. To get a power of two, the first ranks pair
     * up, and the odd one of each pair stands for both.
     */
    static void allReduce(Schedule schedule, Subgroup ranks, Span input, Span result) {
        int rank = ranks.rank();
        int power = Integer.highestOneBit(ranks.size());
        int pairs = ranks.size() - power;
        boolean paired = rank < 2 * pairs;
        if (paired && rank % 2 == 0) {
            schedule.send(ranks.index(rank + 1), input);
            schedule.endStep();
            schedule.receive(ranks.index(rank + 1), Piece.of(result));
            schedule.endStep();
            return;
        }
        Span partial = input;
        if (paired) {
            schedule.receive(ranks.index(rank - 1), new Piece(result, partial, false));
            schedule.endStep();
            partial = result;
        }
        int seat = paired ? rank / 2 : rank - pairs;
        for (int bit = 1; bit < power; bit *= 2) {
            int other = seat ^ bit;
            int peer = ranks.index(other < pairs ? 2 * other + 1 : other + pairs);
            Transfer sent = schedule.send(peer, partial);
            schedule.receive(peer, new Piece(result, partial, seat < other))
                    .trail(partial.equals(result) ? sent : null);
            schedule.endStep();
            partial = result;
        }
        if (paired) {
            schedule.send(ranks.index(rank - 1), result);
        }
        schedule.copy(partial, result);
        schedule.endStep();
    }

    /** After the step at distance d, a rank holds the fold of the 2d ranks that end with it. */
    static void scan(Schedule schedule, Subgroup ranks, Span input, Span result) {
        Span partial = input;
        for (int distance = 1; distance < ranks.size(); distance *= 2) {
            if (shift(schedule, ranks, distance, partial, new Piece(result, partial, false))) {
                partial = result;
            }
        }
        schedule.copy(partial, result);
        schedule.endStep();
    }

    /** Shifts the inputs up by one rank, and scans them on all ranks but the first. */
    static void exclusiveScan(Schedule schedule, Subgroup ranks, Span input, Span result) {
        if (shift(schedule, ranks, 1, input, Piece.of(result))) {
            scan(
                    schedule,
                    new Subgroup(
                            Arrays.copyOfRange(ranks.indexes(), 1, ranks.size()), ranks.self()),
                    result,
                    result);
        }
    }

    /** Sends up and receives from below, and tells whether there was a rank below. */
    private static boolean shift(
            Schedule schedule, Subgroup ranks, int distance, Span out, Piece in) {
        int rank = ranks.rank();
        Transfer sent =
                rank + distance < ranks.size()
                        ? schedule.send(ranks.index(rank + distance), out)
                        : null;
        if (rank >= distance) {
            schedule.receive(ranks.index(rank - distance), in)
                    .trail(out.equals(in.span()) ? sent : null);
        }
        schedule.endStep();
        return rank >= distance;
    }
}
