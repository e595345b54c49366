package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.NodeMap;

/**
 * What the links between a group's nodes cost. All its ranks have the same figures.
 *
 * @param message the bytes that take as long to send as a message takes to start
 */
public record LinkCost(long message, long bytesPerMicro) {
    /** Loopback's 6 microseconds at 2 GB/s, which stand until a group has measured its own. */
    public static final LinkCost ASSUMED = new LinkCost(12_000, 2000);

    /** The most ranks of a node that work on one call, each with links of its own. */
    public static final int MAX_WORKERS = 4;

    /** About what one core folds or copies. */
    private static final int CORE_BYTES_PER_MICRO = 2000;

    /** About how long a sender packs before it writes. */
    private static final int PACKING_MICROS = 24;

    public static LinkCost of(double microsPerMessage, double bytesPerMicro) {
        return new LinkCost(
                Math.max(256, Math.min(1 << 20, Math.round(microsPerMessage * bytesPerMicro))),
                Math.max(1, Math.round(bytesPerMicro)));
    }

    /** Returns what a node of a pipeline takes in before it passes anything on. */
    public long segment() {
        return Math.min(256 << 10, Math.max(message, PACKING_MICROS * bytesPerMicro));
    }

    /**
     * Tells whether a message is so long that it gains more from a link of its own than waiting
     * costs.
     */
    public boolean isLarge(long bytes) {
        return bytes >= 4 * message;
    }

    /** Returns how many of each node's ranks it takes to keep the links busy. */
    int workers(NodeMap nodes) {
        long needed = 1 + (nodes.most() * bytesPerMicro - 1) / CORE_BYTES_PER_MICRO;
        return (int) Math.min(Math.min(MAX_WORKERS, nodes.fewest()), needed);
    }
}
