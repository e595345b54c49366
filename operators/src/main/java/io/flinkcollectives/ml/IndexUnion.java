package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import java.util.Arrays;

/** Finds the indices that any rank has. It reuses its arrays. */
final class IndexUnion {
    private final int dimension;
    private final IndexSorter sorter;
    private long[] bitmap = {};
    private int[] indices = {};

    IndexUnion(int dimension) {
        this.dimension = dimension;
        this.sorter = new IndexSorter(dimension);
    }

    /** Returns the array whose start has the last union, in ascending order. */
    int[] indices() {
        return indices;
    }

    /**
     * Returns the size of the union.
     *
     * @param own distinct indices
     * @param counts how many of them each rank has
     */
    int find(Communicator communicator, int[] own, int[] counts) {
        int count = counts[communicator.rank()];
        long total = Arrays.stream(counts).asLongStream().sum();
        if (indices.length < Math.min(total, dimension)) {
            indices = new int[(int) Math.min(total + total / 2, dimension)];
        }
        // From here on, a bit for every index is shorter than the lists.
        if (total * Integer.SIZE >= dimension) {
            return byBitmap(communicator, own, count);
        }
        communicator.allGather(Buffer.of(own).slice(0, count), Buffer.of(indices).blocks(counts));
        return IndexSorter.distinct(sorter.sort(indices, (int) total), (int) total, indices);
    }

    private int byBitmap(Communicator communicator, int[] own, int count) {
        if (bitmap.length == 0) {
            bitmap = new long[(dimension - 1) / Long.SIZE + 1];
        }
        Arrays.fill(bitmap, 0);
        for (int i = 0; i < count; i++) {
            bitmap[own[i] / Long.SIZE] |= 1L << (own[i] % Long.SIZE);
        }
        communicator.allReduce(Buffer.of(bitmap), Buffer.of(bitmap), Ops.or());
        int size = 0;
        for (int word = 0; word < bitmap.length; word++) {
            for (long bits = bitmap[word]; bits != 0; bits &= bits - 1) {
                indices[size++] = word * Long.SIZE + Long.numberOfTrailingZeros(bits);
            }
        }
        return size;
    }
}
