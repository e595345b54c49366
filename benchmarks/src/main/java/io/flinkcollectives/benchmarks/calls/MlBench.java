package io.flinkcollectives.benchmarks.calls;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.ml.SparseAggregator;
import io.flinkcollectives.ml.TensorAggregator;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.Stream;

/** The ML helpers against the plain calls that they replace, over TCP. */
public final class MlBench {
    private static final String GROUP = "Parameter aggregation over TCP";

    private MlBench() {}

    public static void main(String[] arguments) throws Exception {
        LocalGroup.run(
                2,
                Stopwatch.link("tcp"),
                world -> {
                    for (int pass = 0; pass < Integer.parseInt(arguments[0]); pass++) {
                        for (int largest : new int[] {4 << 10, 64 << 10}) {
                            fused(world, largest);
                        }
                        for (int dimension : new int[] {1 << 20, 10_000_000}) {
                            sparse(world, dimension);
                        }
                    }
                });
    }

    /** The lengths are spread evenly on a log scale, as biases and weights are. */
    private static void fused(Communicator world, int largest) {
        SplittableRandom random = new SplittableRandom(1);
        List<float[]> tensors =
                Stream.generate(
                                () ->
                                        new float
                                                [(int)
                                                        (16
                                                                * Math.pow(
                                                                        largest / 16.0,
                                                                        random.nextDouble()))])
                        .limit(200)
                        .toList();
        Runnable refill = () -> tensors.forEach(tensor -> Arrays.fill(tensor, 1));
        TensorAggregator<float[]> aggregator = TensorAggregator.ofFloats();
        String cell = "200 tensors of 16 to " + largest + " floats, fused";
        Stopwatch.report(
                world, GROUP, cell, Timing.OURS, refill, () -> aggregator.sum(world, tensors));
        Stopwatch.report(
                world,
                GROUP,
                cell,
                "one by one",
                refill,
                () ->
                        tensors.forEach(
                                tensor ->
                                        world.allReduce(
                                                Buffer.of(tensor), Buffer.of(tensor), Ops.sum())));
    }

    private static void sparse(Communicator world, int dimension) {
        int[] indices =
                new SplittableRandom(world.rank())
                        .ints(0, dimension)
                        .distinct()
                        .limit(dimension / 100)
                        .sorted()
                        .toArray();
        float[] values = new float[indices.length];
        float[] dense = new float[dimension];
        SparseAggregator<float[]> aggregator = SparseAggregator.ofFloats(dimension);
        String cell = "1% of " + dimension + " floats, sparse";
        Stopwatch.report(
                world,
                GROUP,
                cell,
                Timing.OURS,
                () -> Arrays.fill(values, 1),
                () -> aggregator.sum(world, indices, values));
        Stopwatch.report(
                world,
                GROUP,
                cell,
                "dense",
                () -> Arrays.fill(dense, 1),
                () -> world.allReduce(Buffer.of(dense), Buffer.of(dense), Ops.sum()));
    }
}
