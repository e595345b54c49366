package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;

import java.lang.reflect.Array;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The result of a {@link SparseAggregator}: entries with distinct indices, in ascending order. It
 * is valid until that aggregator's next call.
 *
 * @param <A> {@code float[]} or {@code double[]}
 */
public final class SparseSum<A> {
    private final Precision<A> precision;
    private final int dimension;

    /** Null if dense. */
    private final int @Nullable [] indices;

    private final A values;
    private final int size;

    SparseSum(Precision<A> precision, int dimension, int @Nullable [] indices, A values, int size) {
        this.precision = precision;
        this.dimension = dimension;
        this.indices = indices;
        this.values = values;
        this.size = size;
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
        Objects.checkIndex(entry, size);
        return indices == null ? entry : indices[entry];
    }

    public double value(int entry) {
        return precision.get(values, Objects.checkIndex(entry, size));
    }

    /** Adds {@code factor} times this sum to a dense vector, as a step of SGD does. */
    public void addTo(A target, double factor) {
        checkArgument(
                Array.getLength(target) == dimension,
                "The target has length %s, but the dimension is %s",
                Array.getLength(target),
                dimension);
        for (int entry = 0; entry < size; entry++) {
            precision.add(target, index(entry), factor * value(entry));
        }
    }
}
