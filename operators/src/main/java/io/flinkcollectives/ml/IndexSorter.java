package io.flinkcollectives.ml;

import java.util.Arrays;

/** A stable radix sort of indices, which takes two passes for up to 4 million dimensions. */
final class IndexSorter {
    private static final int MAX_DIGIT_BITS = 11;

    private final int passes;
    private final int digitBits;
    private final int[] starts;
    private long[] keys = {};
    private long[] spare = {};

    IndexSorter(int dimension) {
        int bits = Math.max(1, Integer.SIZE - Integer.numberOfLeadingZeros(dimension - 1));
        this.passes = (bits + MAX_DIGIT_BITS - 1) / MAX_DIGIT_BITS;
        this.digitBits = (bits + passes - 1) / passes;
        this.starts = new int[1 << digitBits];
    }

    /**
     * Returns a key for each of the first indices, in order, in an array that the next call reuses.
     */
    long[] sort(int[] indices, int count) {
        if (keys.length < count) {
            keys = new long[(int) Math.min(indices.length, count + count / 2L)];
            spare = new long[keys.length];
        }
        long[] from = keys;
        long[] to = spare;
        boolean ascending = true;
        for (int i = 0; i < count; i++) {
            from[i] = (long) indices[i] << Integer.SIZE | i;
            ascending &= i == 0 || indices[i - 1] <= indices[i];
        }
        for (int pass = 0; pass < passes && !ascending; pass++) {
            distribute(from, to, count, Integer.SIZE + pass * digitBits);
            long[] sorted = to;
            to = from;
            from = sorted;
        }
        return from;
    }

    /** Writes the indices of sorted keys, each once, and returns their number. */
    static int distinct(long[] keys, int count, int[] to) {
        int size = 0;
        for (int i = 0; i < count; i++) {
            if (size == 0 || to[size - 1] != index(keys[i])) {
                to[size++] = index(keys[i]);
            }
        }
        return size;
    }

    static int index(long key) {
        return (int) (key >>> Integer.SIZE);
    }

    /** Returns where the key's index was before sorting. */
    static int position(long key) {
        return (int) key;
    }

    private void distribute(long[] from, long[] to, int count, int shift) {
        int mask = starts.length - 1;
        Arrays.fill(starts, 0);
        for (int i = 0; i < count; i++) {
            starts[(int) (from[i] >>> shift) & mask]++;
        }
        for (int digit = 0, start = 0; digit < starts.length; digit++) {
            int size = starts[digit];
            starts[digit] = start;
            start += size;
        }
        for (int i = 0; i < count; i++) {
            to[starts[(int) (from[i] >>> shift) & mask]++] = from[i];
        }
    }
}
