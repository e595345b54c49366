package io.flinkcollectives.benchmarks.hosts;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.calls.Stopwatch;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Hub;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Member;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.spi.WaitListener;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.configuration.Configuration;
import org.jspecify.annotations.Nullable;

/**
 * The ranks of one host, in one JVM: {@code LAYOUT HOST REGEX}. The first host prints where its hub
 * is, and the others read that line.
 */
public final class HostRanks {
    private static final int MIN_CALLS = 3;
    private static final long NANOS_PER_CELL = 150_000_000;

    /** So few that the wire does not slow the warm-up, and too many for the short cuts of 8 B. */
    private static final int SHORT_BYTES = 512;

    /** Enough for the algorithms of large calls, and for TCP to learn the rate. */
    private static final int STREAMING_BYTES = 256 << 10;

    private static final MessageCodec<Invitation> CODEC = new MessageCodec<>(Invitation.class);

    private static final Op<double[]> ORDERED_SUM =
            Ops.elementWise(
                    double[].class,
                    1,
                    (left, leftAt, right, rightAt, out, outAt, length) -> {
                        for (int i = 0; i < length; i++) {
                            out[outAt + i] = left[leftAt + i] + right[rightAt + i];
                        }
                    });

    /** What a rank needs to join. */
    public record Invitation(Address hub, Secret secret) {}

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
        int host = Integer.parseInt(arguments[1]);
        List<HostCall> calls = HostsBench.chosen(layout, arguments[2]);
        String address = HostLayout.address(host);
        Configuration options = new Configuration();
        ExecutorService threads = Executors.newCachedThreadPool();
        try (Node node = Node.acquire("hosts", NodeSettings.of(options, address, address, null));
                Hub hub = host == 0 ? new Hub(node, 1, new Hub.Owner() {}) : null) {
            Invitation invitation = invite(hub);
            List<Future<?>> ranks = new ArrayList<>();
            for (int rank = 0; rank < layout.ranks(); rank++) {
                if (layout.hosts().get(rank) == host) {
                    Member member =
                            new Member(
                                    node,
                                    invitation.hub,
                                    invitation.secret,
                                    0,
                                    rank,
                                    layout.ranks(),
                                    options,
                                    new SerializerConfigImpl());
                    ranks.add(
                            threads.submit(
                                    () -> {
                                        try {
                                            timeAll(member.awaitWorld(WaitListener.NONE), calls);
                                            return true;
                                        } catch (RuntimeException | Error e) {
                                            member.fail(e);
                                            throw e;
                                        }
                                    }));
                }
            }
            for (Future<?> rank : ranks) {
                rank.get();
            }
            // No host may leave while another's last call is under way.
            System.out.println();
            System.in.readAllBytes();
        } finally {
            threads.shutdownNow();
        }
    }

    private static Invitation invite(@Nullable Hub hub) throws IOException {
        if (hub == null) {
            return CODEC.decode(
                    Base64.getDecoder()
                            .decode(
                                    new BufferedReader(
                                                    new InputStreamReader(
                                                            System.in, StandardCharsets.UTF_8))
                                            .readLine()));
        }
        Invitation invitation = new Invitation(hub.address(), hub.secret());
        System.out.println(Base64.getEncoder().encodeToString(CODEC.encode(invitation)));
        return invitation;
    }

    private static void timeAll(Communicator world, List<HostCall> calls) {
        int fewest = calls.stream().mapToInt(HostCall::bytes).min().orElseThrow();
        // Short calls compile the code, which long ones would do only after minutes.
        warmUp(
                world,
                calls,
                SHORT_BYTES,
                fewest == Double.BYTES ? Long.getLong("warmUpMillis", 40_000) : 2_000);
        if (calls.stream().anyMatch(call -> call.bytes() > HostsBench.NOISY_BYTES)) {
            warmUp(world, calls, STREAMING_BYTES, 2_000);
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
        if (call.bytes() <= HostsBench.NOISY_BYTES) {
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
        Stopwatch.warmUp(
                world, () -> {}, () -> shorter.forEach(HostRanks::run), maxMillis * 1_000_000);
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
