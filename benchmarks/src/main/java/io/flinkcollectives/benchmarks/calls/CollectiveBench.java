package io.flinkcollectives.benchmarks.calls;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import java.util.Arrays;
import java.util.Map;

/** The calls that the native peers are timed on: {@code LINK RANKS OP,OP... BYTES,BYTES...}. */
public final class CollectiveBench {
    private static final Map<String, String> NAMES =
            Map.of(
                    "allreduce",
                    "allReduce",
                    "allgather",
                    "allGather",
                    "alltoall",
                    "allToAll",
                    "openmpi",
                    "Open MPI",
                    "mpich",
                    "MPICH",
                    "gloo",
                    "Gloo");

    private CollectiveBench() {}

    public static void main(String[] arguments) throws Exception {
        LocalGroup.run(
                Integer.parseInt(arguments[1]),
                Stopwatch.link(arguments[0]),
                world -> {
                    for (String operation : arguments[2].split(",", -1)) {
                        for (String bytes : arguments[3].split(",", -1)) {
                            double micros =
                                    measure(
                                            world,
                                            operation,
                                            Integer.parseInt(bytes) / Double.BYTES);
                            if (world.rank() == 0) {
                                timing(
                                                Timing.OURS,
                                                arguments[0],
                                                operation,
                                                world.size(),
                                                Long.parseLong(bytes),
                                                micros)
                                        .print();
                            }
                        }
                    }
                });
    }

    /** Puts a timing, ours or a peer's, in its cell. */
    public static Timing timing(
            String contender, String link, String operation, int ranks, long bytes, double micros) {
        String group = link.equals("tcp") ? "Over TCP" : "Within a JVM";
        if (ranks > 2) {
            group += ", more ranks than cores";
        } else if (!link.equals("tcp") && (bytes < 8192 || operation.equals("broadcast"))) {
            group += ", 8 B and broadcast";
        }
        String cell =
                NAMES.getOrDefault(operation, operation)
                        + " "
                        + Timing.size(bytes)
                        + (ranks > 2 ? ", " + ranks + " ranks" : "");
        return new Timing(group, cell, NAMES.getOrDefault(contender, contender), micros);
    }

    private static double measure(Communicator world, String operation, int count) {
        int size = world.size();
        int rank = world.rank();
        double[] send =
                new double[operation.equals("alltoall") ? Math.max(1, count / size) * size : count];
        double[] receive =
                operation.equals("broadcast")
                        ? send
                        : new double[operation.equals("allgather") ? count * size : send.length];
        Buffer<double[]> in = Buffer.of(send);
        Buffer<double[]> out = Buffer.of(receive);
        Op<double[]> sum = Ops.sum();
        record Case(Runnable call, int lastElement) {}
        Case chosen =
                switch (operation) {
                    case "allreduce" ->
                            new Case(() -> world.allReduce(in, out, sum), size * (size + 1) / 2);
                    case "scan" ->
                            new Case(() -> world.scan(in, out, sum), (rank + 1) * (rank + 2) / 2);
                    case "allgather" -> new Case(() -> world.allGather(in, out), size);
                    case "alltoall" -> new Case(() -> world.allToAll(in, out), size);
                    case "broadcast" -> new Case(() -> world.broadcast(in, 0), 1);
                    default -> throw new IllegalArgumentException("Unknown operation " + operation);
                };
        double micros = Stopwatch.micros(world, () -> Arrays.fill(send, rank + 1), chosen.call);
        checkState(
                receive[receive.length - 1] == chosen.lastElement,
                "%s gave a wrong result",
                operation);
        return micros;
    }
}
