package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The totals of a cumulative operator's keys, as a log-structured merge tree: recent ones as
 * objects, and all in runs that never change, so that a checkpoint writes only what is new.
 */
final class KeyTotals<K, A> {
    private final KeyTableSerializer<K, A> serializer;
    private final RecordStore store;

    /** Each is more than twice as large as the next, whose totals are newer. */
    private final List<SortedRun<K, A>> runs = new ArrayList<>();

    private KeyTable<K, A> recent = new KeyTable<>(4);

    /** Which of the recent totals are in no run. */
    private final BitSet changed = new BitSet();

    private boolean allAreRecent = true;
    private long countedBytes;

    KeyTotals(KeyTableSerializer<K, A> serializer, RecordStore store) {
        this.serializer = serializer;
        this.store = store;
    }

    /**
     * Gives each key of the table its total, which the caller may change and must {@link #put}.
     * Gives up, and returns false, when those that it reads make the table larger than the limit.
     */
    boolean lend(KeyTable<K, A> table, long limit) throws IOException {
        BitSet missing = new BitSet();
        for (int i = 0; i < table.size(); i++) {
            int index = recent.indexOf(table.key(i));
            if (index >= 0) {
                table.set(i, recent.value(index));
                replace(index, null);
            } else if (!allAreRecent) {
                missing.set(i);
            }
        }
        long[] sorted = SortedRun.byHash(table, missing);
        for (int run = runs.size() - 1; run >= 0 && !missing.isEmpty(); run--) {
            if (!runs.get(run).find(table, sorted, missing, limit)) {
                return false;
            }
        }
        return true;
    }

    /** Takes over a key and its new total. */
    void put(K key, @Nullable A total) throws IOException {
        int index = recent.indexOf(key);
        if (index < 0) {
            index = recent.put(key, total, serializer.sizeOf(key, total));
        } else {
            replace(index, total);
        }
        changed.set(index);
        boolean fits =
                count(recent.heapBytes())
                        && countedBytes <= Math.min(store.share(), RecordFold.MAX_DIVISIBLE_BYTES);
        if (!fits && countedBytes >= Math.max(BlockWriter.BLOCK_BYTES, store.share() / 16)) {
            writeChanges();
            recent = new KeyTable<>(4);
            allAreRecent = false;
            count(0);
        }
    }

    private void replace(int index, @Nullable A total) {
        recent.grow(serializer.sizeOf(null, total) - serializer.sizeOf(null, recent.value(index)));
        recent.set(index, total);
    }

    private boolean count(long bytes) {
        long growth = bytes - countedBytes;
        countedBytes = bytes;
        return store.grow(growth);
    }

    private void writeChanges() throws IOException {
        if (changed.isEmpty()) {
            return;
        }
        SortedRun<K, A> run = SortedRun.of(recent, changed, serializer, store);
        changed.clear();
        while (!runs.isEmpty() && runs.get(runs.size() - 1).bytes() <= 2 * run.bytes()) {
            run = runs.remove(runs.size() - 1).overriddenBy(run);
        }
        runs.add(run);
    }

    /** Returns all totals, for {@link SortedRun#read}. A later one overrides an earlier one. */
    List<RecordLog<byte[]>> logs() throws IOException {
        writeChanges();
        return runs.stream().map(SortedRun::log).toList();
    }
}
