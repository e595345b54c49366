package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import java.util.Arrays;

/** A set with a bit for every index, which orders them without sorting. */
final class IndexBitmap {
    private final long[] words;

    /** How many indices the earlier words have, as of the last {@link #size}. */
    private final int[] before;

    IndexBitmap(int dimension) {
        this.words = new long[(dimension - 1) / Long.SIZE + 1];
        this.before = new int[words.length];
    }

    void set(int[] indices, int count) {
        Arrays.fill(words, 0);
        for (int i = 0; i < count; i++) {
            words[indices[i] >>> 6] |= 1L << indices[i];
        }
    }

    void unite(Communicator communicator) {
        communicator.allReduce(Buffer.of(words), Buffer.of(words), Ops.or());
    }

    int size() {
        int size = 0;
        for (int word = 0; word < words.length; word++) {
            before[word] = size;
            size += Long.bitCount(words[word]);
        }
        return size;
    }

    /** Returns how many lower indices there are. */
    int place(int index) {
        return before[index >>> 6] + Long.bitCount(words[index >>> 6] & ((1L << index) - 1));
    }

    /** Writes each of the indices that were set to its place, which spares a search for bits. */
    void list(int[] indices, int count, int[] to) {
        for (int i = 0; i < count; i++) {
            to[place(indices[i])] = indices[i];
        }
    }

    void list(int[] to) {
        for (int word = 0, size = 0; word < words.length; word++) {
            for (long bits = words[word]; bits != 0; bits &= bits - 1) {
                to[size++] = word * Long.SIZE + Long.numberOfTrailingZeros(bits);
            }
        }
    }
}
