package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import java.io.Serializable;
import java.lang.reflect.Array;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Sums (index, value) pairs over all ranks. The ranks gather each other's pairs, unless there are
 * so many that a dense all-reduce is cheaper.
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

    /**
     * A pair carries its index and is sorted on every rank, so it costs about four dense values.
     */
    private static final int PAIR_COST = 4;

    private final Precision<A> precision;
    private final int dimension;
    private transient @Nullable Pairs<A> gathered;
    private transient @Nullable Pairs<A> merged;
    private transient @Nullable IndexSorter sorter;
    private transient @Nullable A dense;

    @SuppressWarnings("ArrayRecordComponent")
    private record Pairs<A>(int[] indices, A values) {}

    private SparseAggregator(Precision<A> precision, int dimension) {
        checkArgument(dimension > 0, "The dimension must be positive, but is %s", dimension);
        this.precision = precision;
        this.dimension = dimension;
    }

    /** Takes indices from 0 to {@code dimension - 1}. */
    public static SparseAggregator<float[]> ofFloats(int dimension) {
        return new SparseAggregator<>(FloatPrecision.INSTANCE, dimension);
    }

    /** As {@link #ofFloats}. */
    public static SparseAggregator<double[]> ofDoubles(int dimension) {
        return new SparseAggregator<>(DoublePrecision.INSTANCE, dimension);
    }

    /**
     * Returns the sum of all ranks' pairs, with the same bits on every rank. Indices may be
     * unordered and may repeat. The arguments are not changed.
     */
    public SparseSum<A> sum(Communicator communicator, int[] indices, A values) {
        checkArgument(
                indices.length == Array.getLength(values),
                "There are %s indices but %s values",
                indices.length,
                Array.getLength(values));
        return sum(communicator, indices, values, indices.length);
    }

    /** As {@link #sum(Communicator, int[], Object)}, for the first {@code count} pairs. */
    public SparseSum<A> sum(Communicator communicator, int[] indices, A values, int count) {
        checkPairs(indices, values, count);
        int[] counts = gatherCounts(communicator, count);
        long total = Arrays.stream(counts).asLongStream().sum();
        if (total * PAIR_COST >= dimension) {
            return sumDense(communicator, indices, values, count);
        }
        Pairs<A> all = withRoom(gathered, (int) total);
        gathered = all;
        communicator.allGather(
                Buffer.of(indices).slice(0, count), Buffer.of(all.indices).blocks(counts));
        communicator.allGather(
                Buffer.ofArray(values).slice(0, count), Buffer.ofArray(all.values).blocks(counts));
        return merge(all, (int) total);
    }

    private void checkPairs(int[] indices, A values, int count) {
        checkArgument(
                count >= 0 && count <= Math.min(indices.length, Array.getLength(values)),
                "The count %s is out of range for %s indices and %s values",
                count,
                indices.length,
                Array.getLength(values));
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
        int[] headers = new int[2 * counts.length];
        communicator.allGather(Buffer.of(new int[] {count, dimension}), Buffer.of(headers));
        for (int rank = 0; rank < counts.length; rank++) {
            counts[rank] = headers[2 * rank];
            if (headers[2 * rank + 1] != dimension) {
                throw new CollectiveException(
                        "Rank "
                                + communicator.rank()
                                + " has dimension "
                                + dimension
                                + ", but rank "
                                + rank
                                + " has "
                                + headers[2 * rank + 1]);
            }
        }
        return counts;
    }

    private SparseSum<A> sumDense(Communicator communicator, int[] indices, A values, int count) {
        A sum = dense == null ? precision.newArray(dimension) : dense;
        dense = sum;
        precision.zero(sum, 0, dimension);
        for (int i = 0; i < count; i++) {
            precision.add(sum, indices[i], precision.get(values, i));
        }
        Buffer<A> buffer = Buffer.ofArray(sum);
        communicator.allReduce(buffer, buffer, Ops.sum());
        return new SparseSum<>(precision, dimension, null, sum, dimension);
    }

    /** Adds the values of each index in rank order. */
    private SparseSum<A> merge(Pairs<A> all, int total) {
        if (sorter == null) {
            sorter = new IndexSorter(dimension);
        }
        long[] keys = sorter.sort(all.indices, total);
        Pairs<A> sum = withRoom(merged, total);
        merged = sum;
        precision.zero(sum.values, 0, total);
        int entry = -1;
        for (int i = 0, previous = -1; i < total; i++) {
            int index = IndexSorter.index(keys[i]);
            entry += index == previous ? 0 : 1;
            previous = index;
            sum.indices[entry] = index;
            precision.add(
                    sum.values, entry, precision.get(all.values, IndexSorter.position(keys[i])));
        }
        return new SparseSum<>(precision, dimension, sum.indices, sum.values, entry + 1);
    }

    private Pairs<A> withRoom(@Nullable Pairs<A> pairs, int count) {
        int room = count + count / 2;
        return pairs != null && pairs.indices.length >= count
                ? pairs
                : new Pairs<>(new int[room], precision.newArray(room));
    }
}
