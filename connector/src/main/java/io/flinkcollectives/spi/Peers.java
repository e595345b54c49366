package io.flinkcollectives.spi;

import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Groups;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Whom one rank sends to and receives from in a call, by slot. Ranks are counted over both groups,
 * if there are two, and a negative one is nobody.
 *
 * @param sourceSlots for each receive slot, the source's send slot that feeds it
 * @param commonSlot stands for all those, if {@code sourceSlots} is null
 */
@SuppressWarnings("ArrayRecordComponent")
public record Peers(
        int[] destinations, int[] sources, int @Nullable [] sourceSlots, int commonSlot) {
    /** Returns peers of which every source sends to this rank through its slot {@code slot}. */
    public static Peers between(int[] destinations, int[] sources, int slot) {
        return new Peers(destinations, sources, null, slot);
    }

    /** Returns the peers that a rank would have in one group of this size. */
    public static Peers of(Kind kind, int rank, int size, int root, @Nullable Topology topology) {
        int[] ranks = IntStream.range(0, size).toArray();
        return new Groups(ranks, ranks, size, rank).peers(kind, root, topology);
    }

    /** Returns the source's send slot that feeds this receive slot. */
    public int sourceSlot(int slot) {
        return sourceSlots == null ? commonSlot : sourceSlots[slot];
    }
}
