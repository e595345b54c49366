package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import java.lang.reflect.Array;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The result of a {@link SparseAggregator}: entries with distinct indices, in ascending order, each
 * with a value or a row of them. It is valid until that aggregator's next call.
 *
 * @param <A> {@code float[]} or {@code double[]}
 */
public final class SparseSum<A> {
    private final Precision<A> precision;
    private final int dimension;
    private final int width;

    /** Null if dense. */
    private final int @Nullable [] indices;

    private final A values;
    private final int size;
    private boolean expired;

    SparseSum(
            Precision<A> precision,
            int dimension,
            int width,
            int @Nullable [] indices,
            A values,
            int size) {
        this.precision = precision;
        this.dimension = dimension;
        this.width = width;
        this.indices = indices;
        this.values = values;
        this.size = size;
    }

    /** The aggregator is about to write its next sum into the same arrays. */
    void expire() {
        expired = true;
    }

    private void checkValid() {
        checkState(
                !expired,
                "The aggregator's next call has overwritten this sum. Use a sum before that, or"
                        + " give each table its own aggregator.");
    }

    /** Tells whether there is an entry for every index, also for those that no rank gave. */
    public boolean isDense() {
        return indices == null;
    }

    /** Returns the number of entries. */
    public int size() {
        return size;
    }

    public int index(int entry) {
        checkValid();
        Objects.checkIndex(entry, size);
        return indices == null ? entry : indices[entry];
    }

    /** Returns the value of an entry that has only one. */
    public double value(int entry) {
        checkState(width == 1, "An entry is a row of several values, so name its column too");
        return value(entry, 0);
    }

    public double value(int entry, int column) {
        checkValid();
        return precision.get(
                values,
                Objects.checkIndex(entry, size) * width + Objects.checkIndex(column, width));
    }

    /**
     * Adds {@code factor} times this sum to a dense vector, as a step of SGD does, or to a table
     * whose rows follow each other.
     */
    public void addTo(A target, double factor) {
        checkValid();
        checkArgument(
                Array.getLength(target) == (long) dimension * width,
                "The target has length %s, but the dimension is %s and the width %s",
                Array.getLength(target),
                dimension,
                width);
        if (indices == null) {
            precision.addScaled(values, 0, factor, target, 0, size * width);
        } else {
            precision.addRows(values, size, width, factor, target, indices);
        }
    }

    /** Adds {@code factor} times one entry to a row that is an array of its own. */
    public void addTo(int entry, A row, double factor) {
        checkValid();
        if (Array.getLength(row) != width) {
            throw new IllegalArgumentException(
                    "The row has length " + Array.getLength(row) + ", but the width is " + width);
        }
        precision.addScaled(values, Objects.checkIndex(entry, size) * width, factor, row, 0, width);
    }
}
