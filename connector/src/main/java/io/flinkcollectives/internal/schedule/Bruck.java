package io.flinkcollectives.internal.schedule;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Exchanges with ranks at doubling distances round a circle: ceil(log2 p) steps for any p. */
final class Bruck {
    private Bruck() {}

    /**
     * Doubles the run of blocks that each rank holds, from its own block onwards. With no data it
     * is a barrier.
     *
     * <pre>
     * 5 ranks, rank 0 holds:  0,  0 1,  0 1 2 3,  0 1 2 3 4
     * </pre>
     */
    static void allGather(Schedule schedule, Subgroup ranks, IntFunction<List<Span>> blocks) {
        for (int held = 1; held < ranks.size(); held *= 2) {
            List<Span> sent = new ArrayList<>();
            List<Span> received = new ArrayList<>();
            for (int i = 0; i < Math.min(held, ranks.size() - held); i++) {
                sent.addAll(blocks.apply(ranks.after(i)));
                received.addAll(blocks.apply(ranks.after(held + i)));
            }
            schedule.send(ranks.index(ranks.after(-held)), sent);
            schedule.receive(ranks.index(ranks.after(held)), Piece.all(received));
            schedule.endStep();
        }
        schedule.endStep();
    }

    /**
     * Halves the run of blocks that each rank holds partial results for, and so sends each block
     * once. It reorders operands.
     *
     * @param work where a block's partial result may be kept; the result, for this rank's block
     */
    static void reduceScatter(
            Schedule schedule, Subgroup ranks, IntFunction<Span> input, IntFunction<Span> work) {
        Span[] partials =
                IntStream.range(0, ranks.size())
                        .mapToObj(i -> input.apply(ranks.after(i)))
                        .toArray(Span[]::new);
        Span[] targets =
                IntStream.range(0, Math.max(1, ranks.size() / 2))
                        .mapToObj(i -> work.apply(ranks.after(i)))
                        .toArray(Span[]::new);
        for (int held = ranks.size(); held > 1; held = (held + 1) / 2) {
            int kept = (held + 1) / 2;
            schedule.send(
                    ranks.index(ranks.after(kept)),
                    List.of(Arrays.copyOfRange(partials, kept, held)));
            List<Piece> received = new ArrayList<>();
            for (int i = 0; i < held - kept; i++) {
                received.add(new Piece(targets[i], partials[i], true));
                partials[i] = targets[i];
            }
            schedule.receive(ranks.index(ranks.after(-kept)), received);
            schedule.endStep();
        }
        schedule.copy(partials[0], targets[0]);
        schedule.endStep();
    }

    /** Moves each equal block by the binary digits of its distance, so up to log2 p times. */
    static void allToAll(
            Schedule schedule, Subgroup ranks, IntFunction<Span> send, IntFunction<Span> receive) {
        Span[] held =
                IntStream.range(0, ranks.size())
                        .mapToObj(i -> send.apply(ranks.after(i)))
                        .toArray(Span[]::new);
        // A block arrives while the one before it leaves, so each distance has two places.
        Span[][] stops = new Span[ranks.size()][2];
        schedule.copy(held[0], receive.apply(ranks.rank()));
        for (int hop = 1; hop < ranks.size(); hop *= 2) {
            List<Span> sent = new ArrayList<>();
            List<Span> received = new ArrayList<>();
            for (int distance = hop; distance < ranks.size(); distance = (distance + 1) | hop) {
                sent.add(held[distance]);
                int side = Integer.bitCount(distance & (hop - 1)) % 2;
                if (distance < 2 * hop) {
                    stops[distance][side] = receive.apply(ranks.after(-distance));
                } else if (stops[distance][side] == null) {
                    stops[distance][side] = schedule.scratch(held[distance].length());
                }
                held[distance] = stops[distance][side];
                received.add(held[distance]);
            }
            schedule.send(ranks.index(ranks.after(hop)), sent);
            schedule.receive(ranks.index(ranks.after(-hop)), Piece.all(received));
            schedule.endStep();
        }
        schedule.endStep();
    }

    /** Gathers all inputs on every rank and folds them there, strictly in rank order. */
    static void allReduce(Schedule schedule, Subgroup ranks, Span input, Span result) {
        Span all = schedule.scratch(Math.multiplyExact(ranks.size(), input.length()));
        IntFunction<Span> inputs = rank -> all.part(rank, ranks.size(), 1);
        schedule.copy(input, inputs.apply(ranks.rank()));
        schedule.endStep();
        allGather(schedule, ranks, rank -> List.of(inputs.apply(rank)));
        Transfer previous = schedule.local(inputs.apply(0), Piece.of(result));
        for (int rank = 1; rank < ranks.size(); rank++) {
            previous =
                    schedule.local(inputs.apply(rank), new Piece(result, result, true))
                            .trail(previous);
        }
        schedule.endStep();
    }
}
