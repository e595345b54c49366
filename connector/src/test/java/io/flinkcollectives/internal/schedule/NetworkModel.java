package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.testing.Placements;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Prints the modelled time of every algorithm beside the one that {@link Selection} picks. The
 * system properties {@code nodes} (a list), {@code slots} (ranks on each), {@code scattered},
 * {@code latency} (microseconds) and {@code bandwidth} (GB/s) override the defaults.
 */
public final class NetworkModel {
    static final Timeline.Network LOOPBACK = new Timeline.Network(6, 2);
    private static final long[] BYTES = {
        8, 1 << 10, 8 << 10, 64 << 10, 1 << 20, 32 << 20, 512 << 20
    };

    /** The modelled times of one call at one size. */
    record Cell(
            Kind kind,
            Runs.FoldOrder order,
            String placement,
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
                    "%s,%s,%s,%d,%s,%.2f,%s",
                    kind,
                    order,
                    placement,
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
        int slots = Integer.getInteger("slots", 1);
        System.out.println("call,op,placement,bytes,chosen,chosen over best,modelled microseconds");
        for (String count : System.getProperty("nodes", "16,100").split(",", -1)) {
            int nodes = Integer.parseInt(count);
            cells(
                            Boolean.getBoolean("scattered")
                                    ? Placements.scattered(nodes, slots)
                                    : Placements.consecutive(nodes, slots),
                            network)
                    .forEach(System.out::println);
        }
    }

    private static double property(String name, double fallback) {
        return Double.parseDouble(System.getProperty(name, String.valueOf(fallback)));
    }

    static List<Cell> cells(int[] placement, Timeline.Network network) {
        int[] indexes = IntStream.range(0, placement.length).toArray();
        List<Groups> groups =
                Arrays.stream(indexes)
                        .mapToObj(rank -> new Groups(indexes, placement, indexes.length, rank))
                        .toList();
        NodeMap nodes = groups.get(0).nodeMap();
        String name =
                placement.length <= 12
                        ? Arrays.toString(placement).replaceAll("\\D", "")
                        : placement.length + " on " + nodes.size();
        List<Cell> cells = new ArrayList<>();
        for (Kind kind : EnumSet.range(Kind.BARRIER, Kind.EXCLUSIVE_SCAN)) {
            for (Runs.FoldOrder order :
                    kind.reduces()
                            ? EnumSet.allOf(Runs.FoldOrder.class)
                            : EnumSet.of(Runs.FoldOrder.COMMUTATIVE)) {

                for (int i = 0; i < (kind == Kind.BARRIER ? 1 : BYTES.length); i++) {
                    Facts facts =
                            new Facts(kind, nodes, 0, BYTES[i], 1, order, true, network.cost(), 1);
                    Map<AlgorithmChoice, Double> micros = new EnumMap<>(AlgorithmChoice.class);
                    for (AlgorithmChoice algorithm : AlgorithmChoice.values()) {
                        if (Selection.canRun(algorithm, facts)) {
                            micros.put(algorithm, time(groups, facts, algorithm, network));
                        }
                    }
                    cells.add(
                            new Cell(
                                    kind,
                                    order,
                                    name,
                                    BYTES[i],
                                    Selection.choose(facts, AlgorithmChoice.AUTO),
                                    micros));
                }
            }
        }
        return cells;
    }

    /** Plans with a length that cuts evenly, and scales the elements to the size. */
    private static double time(
            List<Groups> groups, Facts facts, AlgorithmChoice algorithm, Timeline.Network network) {
        Kind kind = facts.kind();
        int nodes = facts.nodes().size();
        int length = 512 * (Variant.cuts(kind, algorithm) ? nodes * (nodes - 1) : 1);
        double elementBytes = (double) facts.bytes() / length;
        NodeCall call =
                new NodeCall() {
                    @Override
                    public CallId id() {
                        return new CallId(0, 1, 0, Signature.of(kind));
                    }

                    @Override
                    public Peers peers(int rank) {
                        return groups.get(rank).peers(kind, 0, null);
                    }

                    @Override
                    public int sent(int rank, int slot) {
                        return length;
                    }

                    @Override
                    public int received(int rank, int slot) {
                        return sent(rank, slot);
                    }

                    @Override
                    public long bytes(Span sent) {
                        return (long) (sent.length() * elementBytes);
                    }

                    @Override
                    public boolean inPlace() {
                        return false;
                    }
                };
        Map<Integer, Schedule> schedules = new LinkedHashMap<>();
        for (int node = 0; node < nodes; node++) {
            int worker = facts.nodes().ranks(node)[0];
            Facts own =
                    new Facts(
                            kind,
                            groups.get(worker).nodeMap(),
                            0,
                            facts.bytes(),
                            1,
                            facts.order(),
                            true,
                            facts.cost(),
                            1);
            schedules.put(worker, Planner.plan(call, own, algorithm));
        }
        return new Timeline(schedules).micros(network, elementBytes);
    }
}
