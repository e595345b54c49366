package io.flinkcollectives;

import io.flinkcollectives.internal.topology.Grid;
import io.flinkcollectives.internal.topology.Neighbors;
import java.io.Serializable;
import java.util.List;

/** Who sends to whom in the neighbour calls. Neighbours are addressed by their position. */
public class Topology implements Serializable {
    private static final long serialVersionUID = 1L;

    private final Neighbors neighbors;

    private Topology(Neighbors neighbors) {
        this.neighbors = neighbors;
    }

    /** Makes a grid without wrap-around, with ranks in row-major order. */
    public static Cartesian cartesian(int... dimensions) {
        return new Cartesian(new Grid(dimensions, new boolean[dimensions.length]));
    }

    /**
     * Makes the most even grid of {@code size} ranks, largest dimension first, as MPI_Dims_create.
     */
    public static Cartesian grid(int size, int dimensionCount) {
        return cartesian(Grid.balancedDimensions(size, dimensionCount));
    }

    /**
     * Makes one periodic dimension: a rank's neighbours are the one before and the one after it.
     */
    public static Cartesian ring(int size) {
        return cartesian(size).periodic(true);
    }

    /**
     * Makes a directed graph. Self edges and repeated edges stay. A rank's sources are ordered by
     * rank, then by edge, and the k-th repeated edge pairs with the k-th.
     */
    public static Topology graph(List<int[]> destinationsByRank) {
        return new Topology(Neighbors.ofGraph(destinationsByRank));
    }

    public int size() {
        return neighbors.size();
    }

    /** Returns the rank behind each receive slot, or {@link Communicator#NO_RANK}. */
    public int[] sources(int rank) {
        return neighbors.sources(rank).clone();
    }

    /** Returns the rank behind each send slot, or {@link Communicator#NO_RANK}. */
    public int[] destinations(int rank) {
        return neighbors.destinations(rank).clone();
    }

    /**
     * A grid. A rank has two slots for each dimension, (-, +), and what it sends through slot s
     * lands in its neighbour's slot s XOR 1.
     */
    public static final class Cartesian extends Topology {
        private static final long serialVersionUID = 1L;

        private final Grid grid;

        private Cartesian(Grid grid) {
            super(Neighbors.ofGrid(grid));
            this.grid = grid;
        }

        /** Returns a grid that wraps around in the marked dimensions. */
        public Cartesian periodic(boolean... periodic) {
            return new Cartesian(new Grid(grid.dimensions(), periodic));
        }

        public int[] dimensions() {
            return grid.dimensions();
        }

        public int[] coordinates(int rank) {
            return grid.coordinates(rank);
        }

        /** Returns the rank at these coordinates, or {@link Communicator#NO_RANK} past an edge. */
        public int rank(int... coordinates) {
            return grid.rank(coordinates);
        }

        /** Returns the rank so many steps away, or {@link Communicator#NO_RANK} past an edge. */
        public int shift(int rank, int dimension, int displacement) {
            return grid.shift(rank, dimension, displacement);
        }
    }

    /** Makes the topology once the group's size is known, such as {@code Topology::ring}. */
    @FunctionalInterface
    public interface Factory extends Serializable {
        Topology create(int size);
    }
}
