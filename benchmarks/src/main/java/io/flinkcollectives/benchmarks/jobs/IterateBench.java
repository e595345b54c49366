package io.flinkcollectives.benchmarks.jobs;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.util.Collector;

/** A loop of all-reduces as {@code iterate}, against the same loop inside one {@code process}. */
public final class IterateBench {
    private IterateBench() {}

    public static void main(String[] arguments) throws Exception {
        try (Cluster cluster = new Cluster(false)) {
            for (int bytes : new int[] {8, 8 << 10, 1 << 20}) {
                int steps = (int) (1.5e6 / (0.5 + bytes / 30e3));
                String cell = "a step with an allReduce of " + Timing.size(bytes);
                for (int pass = 0; pass <= Integer.parseInt(arguments[0]); pass++) {
                    double ours =
                            Clocks.micros(
                                    Clocks.time(
                                            cluster,
                                            Payload.LONGS,
                                            1,
                                            input ->
                                                    Collectives.on(input, Rounds.endOfInput())
                                                            .iterate(steps, new Loop(bytes))));
                    double bare =
                            Clocks.micros(
                                    Clocks.time(
                                            cluster,
                                            Payload.LONGS,
                                            1,
                                            input ->
                                                    Collectives.on(input, Rounds.endOfInput())
                                                            .process(
                                                                    (records, context, out) -> {
                                                                        Loop loop = new Loop(bytes);
                                                                        double[] state =
                                                                                loop.initialize(
                                                                                        records,
                                                                                        context);
                                                                        for (int step = 0;
                                                                                step < steps;
                                                                                step++) {
                                                                            state =
                                                                                    loop.step(
                                                                                            state,
                                                                                            records,
                                                                                            context);
                                                                        }
                                                                    },
                                                                    Types.LONG)));
                    new Timing("iterate", cell, Timing.OURS, ours / steps).print();
                    new Timing("iterate", cell, "the bare call", bare / steps).print();
                }
            }
        }
    }

    private record Loop(int bytes) implements IterationFunction<Long, double[], Long> {
        @Override
        public double[] initialize(Iterable<Long> records, RoundContext context) {
            return new double[bytes / Double.BYTES];
        }

        @Override
        public double[] step(double[] state, Iterable<Long> records, RoundContext context) {
            context.communicator().allReduce(Buffer.of(state), Buffer.of(state), Ops.sum());
            return state;
        }

        @Override
        public boolean isConverged(double[] state) {
            return false;
        }

        @Override
        public void finish(
                double[] state,
                Iterable<Long> records,
                RoundContext context,
                Collector<Long> out) {}
    }
}
