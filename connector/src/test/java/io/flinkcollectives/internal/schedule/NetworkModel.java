package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.spi.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Prints the modelled time of every algorithm beside the one that {@link Selection} picks, with one
 * rank in each JVM. The system properties {@code ranks} (a list), {@code latency} (microseconds)
 * and {@code bandwidth} (GB/s) override the defaults.
 */
public final class NetworkModel {
    static final Timeline.Network LOOPBACK = new Timeline.Network(6, 2);
    private static final long[] BYTES = {
        8, 1 << 10, 8 << 10, 64 << 10, 1 << 20, 32 << 20, 512 << 20
    };

    /** How freely a fold may be rearranged. */
    enum Freedom {
        COMMUTATIVE,
        ORDERED,
        REPRODUCIBLE
    }

    /** The modelled times of one call at one size. */
    record Cell(
            Kind kind,
            Freedom freedom,
            int ranks,
            long bytes,
            AlgorithmChoice chosen,
            Map<AlgorithmChoice, Double> micros) {
        double regret() {
            return micros.get(chosen) / Collections.min(micros.values());
        }

        @Override
        public String toString() {
            return String.format(
                    Locale.ROOT,
                    "%s,%s,%d,%d,%s,%.2f,%s",
                    kind,
                    freedom,
                    ranks,
                    bytes,
                    chosen,
                    regret(),
                    micros.entrySet().stream()
                            .map(time -> time.getKey() + "=" + Math.round(time.getValue()))
                            .collect(Collectors.joining(" ")));
        }
    }

    private NetworkModel() {}

    public static void main(String[] args) {
        Timeline.Network network =
                new Timeline.Network(
                        property("latency", LOOPBACK.latencyMicros()),
                        property("bandwidth", LOOPBACK.gigabytesPerSecond()));
        System.out.println("call,op,ranks,bytes,chosen,chosen over best,modelled microseconds");
        Arrays.stream(System.getProperty("ranks", "16,100,1024,4096").split(",", -1))
                .forEach(
                        ranks ->
                                cells(Integer.parseInt(ranks), network)
                                        .forEach(System.out::println));
    }

    private static double property(String name, double fallback) {
        return Double.parseDouble(System.getProperty(name, String.valueOf(fallback)));
    }

    static List<Cell> cells(int ranks, Timeline.Network network) {
        List<Cell> cells = new ArrayList<>();
        for (Kind kind : EnumSet.range(Kind.BARRIER, Kind.EXCLUSIVE_SCAN)) {
            Map<List<Object>, double[]> times = new HashMap<>();
            for (Freedom freedom :
                    kind.reduces()
                            ? EnumSet.allOf(Freedom.class)
                            : EnumSet.of(Freedom.COMMUTATIVE)) {
                for (int i = 0; i < (kind == Kind.BARRIER ? 1 : BYTES.length); i++) {
                    Facts facts =
                            new Facts(
                                    kind,
                                    ranks,
                                    ranks,
                                    false,
                                    BYTES[i],
                                    1,
                                    freedom == Freedom.COMMUTATIVE,
                                    freedom != Freedom.REPRODUCIBLE);
                    Map<AlgorithmChoice, Double> micros = new EnumMap<>(AlgorithmChoice.class);
                    for (AlgorithmChoice algorithm : AlgorithmChoice.values()) {
                        if (algorithm != AlgorithmChoice.HIERARCHICAL
                                && Selection.canRun(algorithm, facts)) {
                            // Only this algorithm's schedule depends on the op.
                            boolean reorders =
                                    algorithm == AlgorithmChoice.SCATTER_GATHER
                                            && facts.mayReorder();
                            micros.put(
                                    algorithm,
                                    times.computeIfAbsent(
                                                    List.of(algorithm, reorders),
                                                    key -> time(facts, algorithm, network))[i]);
                        }
                    }
                    cells.add(
                            new Cell(
                                    kind,
                                    freedom,
                                    ranks,
                                    BYTES[i],
                                    Selection.choose(facts, AlgorithmChoice.AUTO),
                                    micros));
                }
            }
        }
        return cells;
    }

    /** Plans once, with a length that cuts evenly, and scales the elements to each size. */
    private static double[] time(Facts facts, AlgorithmChoice algorithm, Timeline.Network network) {
        Kind kind = facts.kind();
        int size = facts.size();
        int length = Variant.evenLength(kind, algorithm, size);
        Buffer<byte[]> send = Buffer.of(new byte[kind.sendsBlocks() ? size * length : length]);
        Buffer<byte[]> receive =
                kind == Kind.BROADCAST
                        ? send
                        : Buffer.of(new byte[kind.receivesBlocks() ? size * length : length]);
        int[] indexes = IntStream.range(0, size).toArray();
        Timeline timeline =
                new Timeline(
                        size,
                        rank -> {
                            Groups groups = new Groups(indexes, indexes, size, rank);
                            Call<?> call =
                                    kind == Kind.BARRIER
                                            ? Calls.barrier(groups)
                                            : Calls.check(
                                                    kind,
                                                    groups,
                                                    send,
                                                    receive,
                                                    kind.reduces()
                                                            ? Internals.operation(Ops.sum())
                                                            : null,
                                                    0,
                                                    null);
                            return Planner.plan(call, facts, algorithm);
                        });
        return Arrays.stream(BYTES)
                .mapToDouble(bytes -> timeline.micros(network, (double) bytes / length))
                .toArray();
    }
}
