package io.flinkcollectives.benchmarks.calls;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import io.flinkcollectives.Topology;
import io.flinkcollectives.benchmarks.Timing;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;

/** Each less common form against the plain call that moves the same bytes, to find outliers. */
public final class VariantBench {
    private record Pair(String cell, Runnable variant, String plainName, Runnable plain) {}

    private VariantBench() {}

    public static void main(String[] arguments) throws Exception {
        for (int pass = 0; pass < Integer.parseInt(arguments[0]); pass++) {
            for (String link : List.of("memory", "tcp")) {
                LocalGroup.run(
                        2,
                        Stopwatch.link(link),
                        world -> {
                            for (int bytes : new int[] {8 << 10, 1 << 20}) {
                                compare(
                                        world,
                                        link.equals("tcp")
                                                ? "Variants over TCP"
                                                : "Variants within a JVM",
                                        bytes);
                            }
                        });
            }
            TlsBench.run();
        }
    }

    private static void compare(Communicator world, String group, int bytes) {
        int count = bytes / Double.BYTES;
        double[] array = new double[count];
        Buffer<double[]> send = Buffer.of(array);
        Buffer<double[]> one = Buffer.of(new double[count]);
        Buffer<double[]> two = Buffer.of(new double[2 * count]);
        Buffer<double[]> swapped = two.blocks(new int[] {count, count}, new int[] {count, 0});
        int[] halves = {count / 2, count / 2};
        Buffer<double[]> sendHalves = send.blocks(halves);
        Buffer<double[]> receiveHalves = one.blocks(halves);
        Op<double[]> sum = Ops.sum();
        Communicator inter = world.splitInTwo(world.rank() == 0);
        Topology both = Topology.graph(List.of(new int[] {0, 1}, new int[] {0, 1}));
        Communicator.Values<double[]> values =
                world.values(PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO);
        Runnable allGather = () -> world.allGather(send, two);
        Runnable allReduce = () -> world.allReduce(send, one, sum);
        Runnable compute = () -> LockSupport.parkNanos(bytes / 2);
        Runnable refill = () -> Arrays.fill(array, world.rank());
        Map<String, Double> plainMicros = new HashMap<>();
        for (Pair pair :
                List.of(
                        new Pair(
                                "allGather with blocks",
                                () -> world.allGather(send, swapped),
                                "allGather",
                                allGather),
                        new Pair(
                                "allToAll with blocks",
                                () -> world.allToAll(sendHalves, receiveHalves),
                                "allToAll",
                                () -> world.allToAll(send, one)),
                        new Pair(
                                "neighborAllGather",
                                () -> world.neighborAllGather(send, two, both),
                                "allGather",
                                allGather),
                        new Pair(
                                "inter-communicator allGather",
                                () -> inter.allGather(send, one),
                                "allGather",
                                allGather),
                        new Pair(
                                "allReduce in place",
                                () -> world.allReduce(send, send, sum),
                                "allReduce",
                                allReduce),
                        new Pair(
                                "values allReduce",
                                () -> values.allReduce(array, sum),
                                "allReduce into a new array",
                                () -> world.allReduce(send, Buffer.of(new double[count]), sum)),
                        new Pair(
                                "values allGather",
                                () -> values.allGather(array),
                                "allGather into a new array",
                                () -> world.allGather(send, Buffer.of(new double[2 * count]))),
                        new Pair(
                                "allReduceAsync, awaited at once",
                                () -> world.allReduceAsync(send, one, sum).await(),
                                "allReduce",
                                allReduce),
                        new Pair(
                                "allReduceAsync beside a wait",
                                () -> {
                                    Request request = world.allReduceAsync(send, one, sum);
                                    compute.run();
                                    request.await();
                                },
                                "one after the other",
                                () -> {
                                    allReduce.run();
                                    compute.run();
                                }))) {
            String cell = pair.cell + " " + Timing.size(bytes);
            Stopwatch.report(world, group, cell, Timing.OURS, refill, pair.variant);
            double plain =
                    plainMicros.computeIfAbsent(
                            pair.plainName, name -> Stopwatch.micros(world, refill, pair.plain));
            if (world.rank() == 0) {
                new Timing(group, cell, pair.plainName, plain).print();
            }
        }
    }
}
