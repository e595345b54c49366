package io.flinkcollectives.benchmarks.hosts;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.calls.Stopwatch;
import io.flinkcollectives.spi.Kind;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.jspecify.annotations.Nullable;

/** The ranks of one host, in one JVM: {@code LAYOUT HOST REGEX}. */
public final class HostRanks {
    private static final int MIN_CALLS = 3;

    /** Up to this size, a cell's time depends on the cores. */
    private static final int NOISY_BYTES = 64 << 10;

    private static final long NANOS_PER_CELL = 150_000_000;

    /** So few that the wire does not slow the warm-up, and too many for the short cuts of 8 B. */
    private static final int SHORT_BYTES = 512;

    /** Enough for the algorithms of large calls, and for TCP to learn the rate. */
    private static final int STREAMING_BYTES = 256 << 10;

    private static final Op<double[]> ORDERED_SUM =
            Ops.elementWise(
                    double[].class,
                    1,
                    (left, leftAt, right, rightAt, out, outAt, length) -> {
                        for (int i = 0; i < length; i++) {
                            out[outAt + i] = left[leftAt + i] + right[rightAt + i];
                        }
                    });

    private final Communicator world;
    private final HostCall call;
    private final int block;
    private final double[] send;
    private final double[] receive;
    private final List<double[]> blocks;
    private double last;

    private HostRanks(Communicator world, HostCall call) {
        this.world = world;
        this.call = call;
        Kind kind = call.kind();
        int count = call.bytes() / Double.BYTES;
        this.block = kind.sendsBlocks() ? Math.max(1, count / world.size()) : count;
        boolean values = call.form() == HostCall.Form.VALUES;
        this.send = new double[kind.sendsBlocks() && !values ? block * world.size() : block];
        this.receive =
                kind == Kind.BROADCAST || values
                        ? send
                        : new double[kind.receivesBlocks() ? block * world.size() : block];
        this.blocks = Collections.nCopies(world.size(), send);
    }

    public static void main(String[] arguments) throws Exception {
        HostLayout layout = HostLayout.parse(arguments[0]);
        List<HostCall> calls = HostsBench.chosen(layout, arguments[2]);
        HostGroup.join(layout, Integer.parseInt(arguments[1]), world -> timeAll(world, calls));
    }

    private static void timeAll(Communicator world, List<HostCall> calls) {
        int fewest = calls.stream().mapToInt(HostCall::bytes).min().orElseThrow();
        // Short calls compile the code, which long ones would do only after minutes.
        warmUp(
                world,
                calls,
                SHORT_BYTES,
                fewest == Double.BYTES ? Long.getLong("warmUpMillis", 40_000) : 2_000);
        if (calls.stream().anyMatch(call -> call.bytes() > NOISY_BYTES)) {
            warmUp(world, calls, STREAMING_BYTES, 2_000);
        }
        List<HostRanks> shortest =
                calls.stream()
                        .filter(call -> call.bytes() == Double.BYTES)
                        .map(call -> new HostRanks(world, call))
                        .toList();
        if (!shortest.isEmpty()) {
            // Ranks that start together, and long calls, have made the compiler begin again.
            Stopwatch.warmUp(
                    world,
                    () -> {},
                    () ->
                            shortest.forEach(
                                    own ->
                                            Stopwatch.fromCommonStart(
                                                    world,
                                                    () -> {},
                                                    own::run,
                                                    NANOS_PER_CELL / 15)),
                    8_000_000_000L);
        }
        for (HostCall call : HostsBench.inOrder(calls)) {
            HostRanks own = new HostRanks(world, call);
            double micros = own.time();
            own.check();
            if (world.rank() == 0) {
                System.out.println(micros);
            }
        }
    }

    private double time() {
        Runnable refill = () -> Arrays.fill(send, world.rank() + 1);
        if (call.bytes() <= NOISY_BYTES) {
            Stopwatch.median(world, refill, this::run, 1, NANOS_PER_CELL / 3);
        }
        return call.bytes() == Double.BYTES
                ? Stopwatch.fromCommonStart(world, refill, this::run, NANOS_PER_CELL)
                : world.allReduce(
                        Stopwatch.median(world, refill, this::run, MIN_CALLS, NANOS_PER_CELL),
                        Ops.max());
    }

    private static void warmUp(
            Communicator world, List<HostCall> calls, int maxBytes, long maxMillis) {
        List<HostRanks> shorter =
                calls.stream()
                        .map(
                                call ->
                                        new HostCall(
                                                call.kind(),
                                                call.form(),
                                                Math.min(call.bytes(), maxBytes)))
                        .distinct()
                        .map(call -> new HostRanks(world, call))
                        .toList();
        // A call that is repeated takes other branches, as its schedule is kept.
        int repeats = maxBytes == SHORT_BYTES ? 8 : 1;
        Stopwatch.warmUp(
                world,
                () -> {},
                () ->
                        shorter.forEach(
                                own -> Collections.nCopies(repeats, own).forEach(HostRanks::run)),
                maxMillis * 1_000_000);
    }

    private void run() {
        if (call.form() == HostCall.Form.VALUES) {
            double[] result =
                    onValues(world.values(PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO));
            last = result == null ? 0 : result[block - 1];
            return;
        }
        Buffer<double[]> in = Buffer.of(send);
        Buffer<double[]> out = Buffer.of(receive);
        Op<double[]> sum = call.form() == HostCall.Form.ORDERED ? ORDERED_SUM : Ops.sum();
        switch (call.kind()) {
            case BROADCAST -> world.broadcast(in, 0);
            case GATHER -> world.gather(in, out, 0);
            case SCATTER -> world.scatter(in, out, 0);
            case ALL_GATHER -> world.allGather(in, out);
            case ALL_TO_ALL -> world.allToAll(in, out);
            case REDUCE -> world.reduce(in, out, sum, 0);
            case ALL_REDUCE -> world.allReduce(in, out, sum);
            case REDUCE_SCATTER -> world.reduceScatter(in, out, sum);
            case SCAN -> world.scan(in, out, sum);
            default -> world.exclusiveScan(in, out, sum);
        }
        last = receive[receive.length - 1];
    }

    private double @Nullable [] onValues(Communicator.Values<double[]> values) {
        return switch (call.kind()) {
            case BROADCAST -> values.broadcast(send, 0);
            case GATHER -> lastOf(values.gather(send, 0));
            case SCATTER -> values.scatter(blocks, 0);
            case ALL_GATHER -> lastOf(values.allGather(send));
            case ALL_TO_ALL -> lastOf(values.allToAll(blocks));
            case REDUCE -> values.reduce(send, Ops.sum(), 0);
            case ALL_REDUCE -> values.allReduce(send, Ops.sum());
            case REDUCE_SCATTER -> values.reduceScatter(blocks, Ops.sum());
            case SCAN -> values.scan(send, Ops.sum());
            default -> values.exclusiveScan(send, null, Ops.sum());
        };
    }

    private static double @Nullable [] lastOf(List<double @Nullable []> results) {
        return results.isEmpty() ? null : results.get(results.size() - 1);
    }

    private void check() {
        int rank = world.rank();
        int size = world.size();
        int expected =
                switch (call.kind()) {
                    case BROADCAST, SCATTER -> 1;
                    case GATHER -> rank == 0 ? size : 0;
                    case ALL_GATHER, ALL_TO_ALL -> size;
                    case REDUCE -> rank == 0 ? size * (size + 1) / 2 : 0;
                    case ALL_REDUCE, REDUCE_SCATTER -> size * (size + 1) / 2;
                    case SCAN -> (rank + 1) * (rank + 2) / 2;
                    default -> rank * (rank + 1) / 2;
                };
        checkState(last == expected, "%s gave rank %s %s, not %s", call, rank, last, expected);
    }
}
