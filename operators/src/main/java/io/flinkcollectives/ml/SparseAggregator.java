package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import java.io.Serializable;
import java.lang.reflect.Array;
import org.jspecify.annotations.Nullable;

/**
 * Sums (index, value) pairs over all ranks, or (index, row) pairs such as the gradient of an
 * embedding table. The ranks agree on the indices that occur, and all-reduce only their values.
 *
 * <pre>{@code
 * private final SparseAggregator<float[]> aggregator = SparseAggregator.ofFloats(1_000_000);
 * ...
 * aggregator.sum(communicator, indices, values).addTo(weights, -learningRate);
 * }</pre>
 *
 * <p>Keep it in a field of your function, as it reuses its buffers. Each rank needs its own.
 *
 * @param <A> {@code float[]} or {@code double[]}
 */
public final class SparseAggregator<A> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** An entry's index and its scattered access cost about as much as this many dense values. */
    private static final int INDEX_COST = 3;

    private static final int MAX_VALUES = Integer.MAX_VALUE - 8;

    private final Precision<A> precision;
    private final int dimension;
    private final int width;

    private transient @Nullable IndexUnion union;

    private transient @Nullable A sums;
    private transient @Nullable SparseSum<A> last;

    private SparseAggregator(Precision<A> precision, int dimension, int width) {
        checkArgument(dimension > 0, "The dimension must be positive, but is %s", dimension);
        checkArgument(width > 0, "The width must be positive, but is %s", width);
        this.precision = precision;
        this.dimension = dimension;
        this.width = width;
    }

    /** Takes indices from 0 to {@code dimension - 1}. */
    public static SparseAggregator<float[]> ofFloats(int dimension) {
        return ofFloatRows(dimension, 1);
    }

    /** As {@link #ofFloats}. */
    public static SparseAggregator<double[]> ofDoubles(int dimension) {
        return ofDoubleRows(dimension, 1);
    }

    /** Takes indices from 0 to {@code rows - 1}, each with {@code width} values in a row. */
    public static SparseAggregator<float[]> ofFloatRows(int rows, int width) {
        return new SparseAggregator<>(FloatPrecision.INSTANCE, rows, width);
    }

    /** As {@link #ofFloatRows}. */
    public static SparseAggregator<double[]> ofDoubleRows(int rows, int width) {
        return new SparseAggregator<>(DoublePrecision.INSTANCE, rows, width);
    }

    /**
     * Returns the sum of all ranks' pairs, with the same bits on every rank. Indices may be
     * unordered and may repeat. The arguments are not changed.
     *
     * @param values the value or the row of each index, one after another
     */
    public SparseSum<A> sum(Communicator communicator, int[] indices, A values) {
        checkArgument(
                (long) indices.length * width == Array.getLength(values),
                "There are %s indices but %s values, for a width of %s",
                indices.length,
                Array.getLength(values),
                width);
        return sum(communicator, indices, values, indices.length);
    }

    /** As {@link #sum(Communicator, int[], Object)}, for the first {@code count} pairs. */
    public SparseSum<A> sum(Communicator communicator, int[] indices, A values, int count) {
        TensorAggregator.checkOneGroup(communicator);
        checkPairs(indices, values, count);
        if (last != null) {
            last.expire();
        }
        if (union == null) {
            union = new IndexUnion(dimension);
        }
        int size =
                union.unite(communicator, gatherCounts(communicator, union.begin(indices, count)));
        long denseLength = (long) dimension * width;
        boolean dense =
                denseLength <= MAX_VALUES && size * ((long) width + INDEX_COST) >= denseLength;
        int entries = dense ? dimension : size;
        A sum = zeros(entries);
        precision.addRows(values, count, width, 1, sum, dense ? indices : union.places());
        Buffer<A> buffer = Buffer.ofArray(sum).slice(0, entries * width);
        communicator.allReduce(buffer, buffer, Ops.sum());
        last =
                new SparseSum<>(
                        precision, dimension, width, dense ? null : union.indices(), sum, entries);
        return last;
    }

    private void checkPairs(int[] indices, A values, int count) {
        checkArgument(
                count >= 0 && count <= Math.min(indices.length, Array.getLength(values) / width),
                "The count %s is out of range for %s indices and %s values, for a width of %s",
                count,
                indices.length,
                Array.getLength(values),
                width);
        for (int i = 0; i < count; i++) {
            if (indices[i] < 0 || indices[i] >= dimension) {
                throw new IllegalArgumentException(
                        "Pair "
                                + i
                                + " has index "
                                + indices[i]
                                + ", which is out of range for dimension "
                                + dimension);
            }
        }
    }

    private int[] gatherCounts(Communicator communicator, int count) {
        int[] counts = new int[communicator.size()];
        int[] headers = new int[3 * counts.length];
        communicator.allGather(Buffer.of(new int[] {count, dimension, width}), Buffer.of(headers));
        for (int rank = 0, at = 0; rank < counts.length; rank++, at += 3) {
            counts[rank] = headers[at];
            if (headers[at + 1] != dimension || headers[at + 2] != width) {
                throw new CollectiveException(
                        "Rank %s has dimension %s and width %s, but rank %s has %s and %s"
                                .formatted(
                                        communicator.rank(),
                                        dimension,
                                        width,
                                        rank,
                                        headers[at + 1],
                                        headers[at + 2]));
            }
        }
        return counts;
    }

    private A zeros(int entries) {
        long length = (long) entries * width;
        checkArgument(
                length <= MAX_VALUES,
                "The sum has %s rows of %s values, which is past an array's limit",
                entries,
                width);
        if (sums == null || Array.getLength(sums) < length) {
            long most = Math.min(MAX_VALUES, (long) dimension * width);
            sums = precision.newArray((int) Math.min(most, length + length / 2));
        }
        precision.zero(sums, 0, (int) length);
        return sums;
    }
}
