package io.flinkcollectives.internal.topology;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Communicator;
import java.io.Serializable;
import java.util.Arrays;

/** Row-major coordinates on a grid whose dimensions may wrap around. */
public final class Grid implements Serializable {
    private static final long serialVersionUID = 1L;

    private final int[] dimensions;
    private final boolean[] periodic;
    private final int size;

    public Grid(int[] dimensions, boolean[] periodic) {
        checkArgument(
                periodic.length == dimensions.length,
                "periodic needs a flag for each of the %s dimensions, but got %s",
                dimensions.length,
                periodic.length);
        long product = 1;
        for (int dimension : dimensions) {
            checkArgument(dimension > 0, "A dimension must be positive, but is %s", dimension);
            product *= dimension;
            checkArgument(product <= Integer.MAX_VALUE, "The dimensions give too many ranks");
        }
        this.dimensions = dimensions.clone();
        this.periodic = periodic.clone();
        this.size = (int) product;
    }

    /** Returns the descending factors of {@code size} whose largest ones are the smallest. */
    public static int[] balancedDimensions(int size, int count) {
        checkArgument(size > 0, "The size must be positive, but is %s", size);
        checkArgument(
                count > 0 || (count == 0 && size == 1),
                "The dimension count must be positive, or 0 for one rank, but is %s",
                count);
        int[] dimensions = new int[count];
        factor(size, size, dimensions, 0);
        return dimensions;
    }

    private static boolean factor(int rest, int largest, int[] dimensions, int at) {
        if (rest == 1 || at == dimensions.length) {
            Arrays.fill(dimensions, at, dimensions.length, 1);
            return rest == 1;
        }
        int least = Math.max(2, (int) Math.pow(rest, 1.0 / (dimensions.length - at)));
        for (long factor = least; factor <= Math.min(rest, largest); factor++) {
            dimensions[at] = (int) factor;
            if (rest % factor == 0
                    && factor(rest / (int) factor, (int) factor, dimensions, at + 1)) {
                return true;
            }
        }
        return false;
    }

    public int size() {
        return size;
    }

    public int[] dimensions() {
        return dimensions.clone();
    }

    public int[] coordinates(int rank) {
        Neighbors.checkRank(rank, size);
        int[] coordinates = new int[dimensions.length];
        int rest = rank;
        for (int d = dimensions.length - 1; d >= 0; d--) {
            coordinates[d] = rest % dimensions[d];
            rest /= dimensions[d];
        }
        return coordinates;
    }

    public int rank(int[] coordinates) {
        checkArgument(
                coordinates.length == dimensions.length,
                "The grid has %s dimensions, but got %s coordinates",
                dimensions.length,
                coordinates.length);
        int rank = 0;
        for (int d = 0; d < dimensions.length; d++) {
            int wrapped = Math.floorMod(coordinates[d], dimensions[d]);
            if (wrapped != coordinates[d] && !periodic[d]) {
                return Communicator.NO_RANK;
            }
            rank = rank * dimensions[d] + wrapped;
        }
        return rank;
    }

    public int shift(int rank, int dimension, int displacement) {
        checkArgument(
                dimension >= 0 && dimension < dimensions.length,
                "Dimension %s is out of range for %s dimensions",
                dimension,
                dimensions.length);
        int[] coordinates = coordinates(rank);
        coordinates[dimension] +=
                periodic[dimension] ? displacement % dimensions[dimension] : displacement;
        return rank(coordinates);
    }
}
