package io.flinkcollectives.benchmarks.calls;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import java.lang.reflect.Array;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.IntStream;

/** Other types and ops against the double sum of as many bytes, all in turn in one JVM. */
public final class TypeBench {
    private static final int BYTES = 1 << 20;

    private TypeBench() {}

    public static void main(String[] arguments) throws Exception {
        LocalGroup.run(
                2,
                world -> {
                    for (int pass = 0; pass < Integer.parseInt(arguments[0]); pass++) {
                        SplittableRandom random = new SplittableRandom(world.rank());
                        double[] doubles = random.doubles(BYTES / 8).toArray();
                        float[] floats = new float[BYTES / 4];
                        IntStream.range(0, floats.length)
                                .forEach(i -> floats[i] = random.nextFloat());
                        Map<String, Double> ours = new LinkedHashMap<>();
                        for (Object values :
                                List.of(
                                        doubles,
                                        floats,
                                        random.longs(BYTES / 8).toArray(),
                                        random.ints(BYTES / 4).toArray())) {
                            for (Op<Object> op : List.of(Ops.sum(), Ops.min(), Ops.max())) {
                                ours.put(
                                        values.getClass().getComponentType() + " " + op,
                                        micros(world, values, op));
                            }
                        }
                        double reference = requireNonNull(ours.remove("double sum"));
                        ours.put(
                                "elementWise double sum",
                                micros(
                                        world,
                                        doubles,
                                        Ops.elementWise(double[].class, 1, TypeBench::add)));
                        ours.put(
                                "elementWise complex product",
                                micros(
                                        world,
                                        doubles,
                                        Ops.elementWise(double[].class, 2, TypeBench::multiply)));
                        if (world.rank() == 0) {
                            ours.forEach(
                                    (cell, micros) -> {
                                        new Timing(
                                                        "Types and ops, 1 MiB",
                                                        cell,
                                                        Timing.OURS,
                                                        micros)
                                                .print();
                                        new Timing(
                                                        "Types and ops, 1 MiB",
                                                        cell,
                                                        "double sum",
                                                        reference)
                                                .print();
                                    });
                        }
                    }
                });
        BufferBench.main(arguments);
    }

    @SuppressWarnings("unchecked")
    private static <A> double micros(Communicator world, A values, Op<A> op) {
        int length = Array.getLength(values);
        Buffer<A> send =
                Buffer.ofArray((A) Array.newInstance(values.getClass().getComponentType(), length));
        Buffer<A> receive =
                Buffer.ofArray((A) Array.newInstance(values.getClass().getComponentType(), length));
        return Stopwatch.micros(
                world,
                () -> System.arraycopy(values, 0, send.array(), 0, length),
                () -> world.allReduce(send, receive, op));
    }

    private static void add(
            double[] left,
            int leftAt,
            double[] right,
            int rightAt,
            double[] out,
            int outAt,
            int length) {
        for (int i = 0; i < length; i++) {
            out[outAt + i] = left[leftAt + i] + right[rightAt + i];
        }
    }

    private static void multiply(
            double[] left,
            int leftAt,
            double[] right,
            int rightAt,
            double[] out,
            int outAt,
            int length) {
        for (int i = 0; i < length; i += 2) {
            double real =
                    left[leftAt + i] * right[rightAt + i]
                            - left[leftAt + i + 1] * right[rightAt + i + 1];
            out[outAt + i + 1] =
                    left[leftAt + i] * right[rightAt + i + 1]
                            + left[leftAt + i + 1] * right[rightAt + i];
            out[outAt + i] = real;
        }
    }
}
