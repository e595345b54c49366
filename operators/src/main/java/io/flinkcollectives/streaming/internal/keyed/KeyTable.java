package io.flinkcollectives.streaming.internal.keyed;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.Measured;
import java.io.IOException;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Keys and their folds, in the order in which they were added. A <i>block</i> is a small one that
 * is only appended to and read; a table that is filled with {@link #put} also finds its keys.
 */
public final class KeyTable<K, A> extends Measured {
    /** How many keys to prefetch at a time. */
    static final int BATCH = 64;

    private static final int CACHED_KEYS = 8192;
    private static final long EMPTY_BYTES = 96;
    private static final long INDEX = (1 << 30) - 1;

    /** These keys are equal if their hashes are, which saves a look at them, and its cache miss. */
    private static final long INTEGER = 1L << 30;

    private static final long SMALL_LONG = 1L << 31;
    private static final long[] NO_SLOTS = new long[1];

    private @Nullable Object[] keys;
    private @Nullable Object[] values;
    private int size;
    private long bytes;

    /** Open addressing, at most half full: 32 bits of hash, 2 of kind, and the index plus one. */
    private long[] slots = NO_SLOTS;

    /** Records that wait to be folded in together. */
    Object @Nullable [] waiting;

    int waitingCount;

    /** Keeps the compiler from dropping the loads of a prefetch. */
    @SuppressWarnings("unused")
    private int touched;

    /** How many more updates may go unmeasured. */
    int untilSample;

    /** How many updates the next measurement stands for, and what was counted for them ahead. */
    int sampled = 1;

    long expectedGrowth;

    KeyTable(int capacity) {
        keys = new Object[Math.max(1, capacity)];
        values = new Object[keys.length];
    }

    /** Is one-to-one, and unrelated to the hash that picks a key's rank. */
    static int hashOf(Object key) {
        int hash = key.hashCode() * 0x9E3779B9;
        return hash ^ (hash >>> 15);
    }

    private static long tagOf(Object key) {
        long kind =
                key instanceof Long number
                        ? (number >>> 32 == 0 ? SMALL_LONG : 0)
                        : key instanceof Integer ? INTEGER : 0;
        return (long) hashOf(key) << 32 | kind;
    }

    int size() {
        return size;
    }

    @Override
    public long heapBytes() {
        return EMPTY_BYTES + bytes + 8L * (keys.length + slots.length);
    }

    /** Counts what the keys and folds have grown by. */
    void grow(long more) {
        bytes = Math.max(0, bytes + more);
    }

    @SuppressWarnings({"unchecked", "NullAway"}) // Only a block of answers has no keys.
    K key(int index) {
        return (K) keys[index];
    }

    @SuppressWarnings("unchecked")
    @Nullable A value(int index) {
        return (A) values[index];
    }

    void set(int index, @Nullable A value) {
        // Most folds change in place, and with G1 the store would cost a memory fence.
        if (values[index] != value) {
            values[index] = value;
        }
    }

    /** Returns -1 for a key that has not been {@link #put}. */
    int indexOf(K key) {
        long tag = tagOf(key);
        int mask = slots.length - 1;
        for (int at = (int) (tag >>> 32) & mask; slots[at] != 0; at = (at + 1) & mask) {
            if ((slots[at] & ~INDEX) == tag) {
                int index = (int) (slots[at] & INDEX) - 1;
                if ((tag & (INTEGER | SMALL_LONG)) != 0 || key.equals(keys[index])) {
                    return index;
                }
            }
        }
        return -1;
    }

    /** Tells whether a look-up is likely to miss the cache, so that a prefetch pays. */
    boolean isLarge() {
        return size > CACHED_KEYS;
    }

    /**
     * Brings some keys' slots and folds into the cache. One look-up waits for three misses in a
     * row. Each of these loops is so short that the processor waits for many at once.
     */
    void prefetch(@Nullable Object[] wanted, int from, int count) {
        long[] tags = new long[count];
        for (int i = 0; i < count; i++) {
            tags[i] = tagOf(requireNonNull(wanted[from + i]));
        }
        int mask = slots.length - 1;
        long sum = 0;
        for (long tag : tags) {
            sum += slots[(int) (tag >>> 32) & mask];
        }
        touched = (int) sum;
        int[] indexes = new int[count];
        for (int i = 0; i < count; i++) {
            int at = (int) (tags[i] >>> 32) & mask;
            while (slots[at] != 0 && (slots[at] & ~INDEX) != tags[i]) {
                at = (at + 1) & mask;
            }
            indexes[i] = (int) (slots[at] & INDEX) - 1;
        }
        if ((tags[0] & (INTEGER | SMALL_LONG)) == 0) {
            touch(keys, indexes, 0, count);
        }
        touch(values, indexes, 0, count);
    }

    /** Call this for each index of a block in turn, before its key is looked up here. */
    void prefetch(KeyTable<K, A> block, int index) {
        if (index % BATCH == 0 && isLarge()) {
            prefetch(block.keys, index, Math.min(BATCH, block.size - index));
        }
    }

    /** Call this for each position in turn, before the fold with the index there is used. */
    void prefetchFolds(int[] indexes, int position) {
        if (position % BATCH == 0 && isLarge()) {
            touch(values, indexes, position, Math.min(BATCH, indexes.length - position));
        }
    }

    private void touch(@Nullable Object[] objects, int[] indexes, int from, int count) {
        Object[] found = new Object[count];
        for (int i = 0; i < count; i++) {
            found[i] = objects[Math.max(0, Math.min(size - 1, indexes[from + i]))];
        }
        int sum = 0;
        for (Object object : found) {
            sum += object instanceof KeyTable ? 1 : 0;
        }
        touched += sum;
    }

    /** Adds a key that is not there yet, and returns its index. */
    int put(K key, @Nullable A value, long entryBytes) {
        append(key, value, entryBytes);
        if (2 * size > slots.length) {
            long[] old = slots;
            slots = new long[2 * Integer.highestOneBit(2 * keys.length - 1)];
            for (long slot : old) {
                if (slot != 0) {
                    place(slot);
                }
            }
        }
        place(tagOf(key) | size);
        return size - 1;
    }

    private void place(long slot) {
        int mask = slots.length - 1;
        int at = (int) (slot >>> 32) & mask;
        while (slots[at] != 0) {
            at = (at + 1) & mask;
        }
        slots[at] = slot;
    }

    void append(@Nullable K key, @Nullable A value, long entryBytes) {
        if (size == keys.length) {
            keys = Arrays.copyOf(keys, 2 * size);
            values = Arrays.copyOf(values, 2 * size);
        }
        keys[size] = key;
        values[size++] = value;
        bytes += entryBytes;
    }

    void forEach(FoldSink<K, A> sink) throws IOException {
        for (int i = 0; i < size; i++) {
            sink.add(key(i), value(i));
        }
    }
}
