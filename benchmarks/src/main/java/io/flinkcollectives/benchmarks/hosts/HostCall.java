package io.flinkcollectives.benchmarks.hosts;

import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.spi.Kind;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;

/**
 * One timed call, on doubles. The root is rank 0.
 *
 * @param bytes of one rank's whole send buffer
 */
record HostCall(Kind kind, Form form, int bytes) {
    /** How the call is made. */
    enum Form {
        PLAIN(""),
        /** With an op that may not be reordered. */
        ORDERED("ordered "),
        /** On arrays as values. The peer has only buffers. */
        VALUES("values ");

        private final String label;

        Form(String label) {
            this.label = label;
        }
    }

    private static final int[] BYTES = {8, 64 << 10, 256 << 10, 1 << 20, 8 << 20};

    static List<HostCall> all() {
        List<HostCall> calls = new ArrayList<>();
        for (int bytes : BYTES) {
            for (Form form : Form.values()) {
                for (Kind kind : EnumSet.range(Kind.BROADCAST, Kind.EXCLUSIVE_SCAN)) {
                    if (form != Form.ORDERED || kind.reduces()) {
                        calls.add(new HostCall(kind, form, bytes));
                    }
                }
            }
        }
        return calls;
    }

    String name(HostLayout layout) {
        return layout.name() + " " + form.label + kind + " " + Timing.size(bytes);
    }

    /** Returns the name that {@code mpi_bench.c} has for this call. */
    String peerName() {
        return (form == Form.ORDERED ? "ordered-" : "") + kind.toString().toLowerCase(Locale.ROOT);
    }

    /** Returns the time for the bytes that the busiest host must send or receive. */
    double limitMicros(HostLayout layout) {
        double ranks = layout.ranks();
        double hosts = layout.hostCount();
        // Each element is folded on one host, to which the other hosts' partial results cross.
        double partials = form == Form.ORDERED ? layout.foreignRuns() : hosts - 1;
        double buffers =
                switch (kind) {
                    case BROADCAST -> 1;
                    case GATHER -> ranks - layout.ranksOn(layout.hosts().get(0));
                    case SCATTER -> 1 - layout.ranksOn(layout.hosts().get(0)) / ranks;
                    case ALL_GATHER -> layout.busiest(host -> ranks - layout.ranksOn(host));
                    case ALL_TO_ALL ->
                            layout.busiest(
                                    host ->
                                            layout.ranksOn(host)
                                                    * (1 - layout.ranksOn(host) / ranks));
                    case REDUCE -> Math.max(1, partials / hosts);
                    case ALL_REDUCE -> (partials + hosts - 1) / hosts;
                    case REDUCE_SCATTER ->
                            Math.max(
                                    (partials
                                                    + (form == Form.ORDERED
                                                            ? layout.shareWithFewerRuns()
                                                            : 0))
                                            / hosts,
                                    layout.busiest(host -> 1 - layout.ranksOn(host) / ranks));
                    default ->
                            layout.busiest(
                                    host ->
                                            Math.max(
                                                    layout.changesAt(host, -1),
                                                    layout.changesAt(host, 1)));
                };
        return buffers * bytes * Byte.SIZE / HostLayout.MEGABITS;
    }
}
