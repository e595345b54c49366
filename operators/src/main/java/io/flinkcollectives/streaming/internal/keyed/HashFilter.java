package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.RecordStore;

/** A Bloom filter of a byte for each hash. If the budget has no room for it, it passes all. */
final class HashFilter {
    private final RecordStore store;
    private final long[] words;

    HashFilter(long hashes, RecordStore store) {
        long bytes = 8 * (1 + hashes / 8);
        boolean fits = store.grow(bytes) && bytes <= store.share() / 4;
        if (!fits) {
            store.grow(-bytes);
        }
        this.store = store;
        this.words = new long[fits ? (int) (bytes / 8) : 0];
    }

    /** Hashes in order meet the words in order. */
    private int word(int hash) {
        return (int) ((Integer.toUnsignedLong(hash) * words.length) >>> 32);
    }

    private static long bits(int hash) {
        long mixed = hash * 0xBF58476D1CE4E5B9L;
        return (1L << (mixed >>> 58))
                | (1L << (mixed >>> 52))
                | (1L << (mixed >>> 46))
                | (1L << (mixed >>> 40));
    }

    void add(int hash) {
        if (words.length > 0) {
            words[word(hash)] |= bits(hash);
        }
    }

    boolean mayHave(int hash) {
        return words.length == 0 || (~words[word(hash)] & bits(hash)) == 0;
    }

    void free() {
        store.grow(-8L * words.length);
    }
}
