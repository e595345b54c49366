package io.flinkcollectives.internal.topology;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Each rank's send and receive slots, and which send slot feeds which receive slot.
 *
 * @param sourceSlots for each rank and receive slot, the source's send slot that feeds it
 * @param fingerprint equal on all ranks that hold the same topology
 */
@SuppressWarnings("ArrayRecordComponent")
public record Neighbors(int[][] destinations, int[][] sources, int[][] sourceSlots, int fingerprint)
        implements Serializable {
    private Neighbors(int[][] to, int[][] from, int[][] slots) {
        this(to, from, slots, Arrays.deepHashCode(new Object[] {to, from, slots}));
    }

    public static Neighbors ofGrid(Grid grid) {
        int degree = 2 * grid.dimensions().length;
        int[][] peers = new int[grid.size()][degree];
        int[][] sourceSlots = new int[grid.size()][];
        Arrays.fill(sourceSlots, IntStream.range(0, degree).map(slot -> slot ^ 1).toArray());
        for (int rank = 0; rank < peers.length; rank++) {
            for (int slot = 0; slot < degree; slot++) {
                peers[rank][slot] = grid.shift(rank, slot / 2, slot % 2 == 0 ? -1 : 1);
            }
        }
        return new Neighbors(peers, peers, sourceSlots);
    }

    public static Neighbors ofGraph(List<int[]> destinationsByRank) {
        int[][] destinations = destinationsByRank.stream().map(int[]::clone).toArray(int[][]::new);
        int size = destinations.length;
        int[] degrees = new int[size];
        for (int[] edges : destinations) {
            for (int to : edges) {
                checkRank(to, size);
                degrees[to]++;
            }
        }
        int[][] sources = Arrays.stream(degrees).mapToObj(int[]::new).toArray(int[][]::new);
        int[][] sourceSlots = Arrays.stream(degrees).mapToObj(int[]::new).toArray(int[][]::new);
        int[] filled = new int[size];
        for (int from = 0; from < size; from++) {
            for (int slot = 0; slot < destinations[from].length; slot++) {
                int to = destinations[from][slot];
                sources[to][filled[to]] = from;
                sourceSlots[to][filled[to]++] = slot;
            }
        }
        return new Neighbors(destinations, sources, sourceSlots);
    }

    static void checkRank(int rank, int size) {
        if (rank < 0 || rank >= size) {
            throw new IllegalArgumentException(
                    "Rank " + rank + " is out of range for a topology of " + size + " ranks");
        }
    }

    public boolean hasEdges(int rank) {
        return IntStream.concat(Arrays.stream(destinations[rank]), Arrays.stream(sources[rank]))
                .anyMatch(peer -> peer >= 0);
    }

    public int size() {
        return destinations.length;
    }

    public int[] destinations(int rank) {
        checkRank(rank, size());
        return destinations[rank];
    }

    public int[] sources(int rank) {
        checkRank(rank, size());
        return sources[rank];
    }
}
