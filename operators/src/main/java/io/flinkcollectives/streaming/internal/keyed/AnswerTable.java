package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * The answers for one table's keys, by index. They may be far larger than the folds that the table
 * was cut by, so those that find no room spill.
 */
final class AnswerTable<V> {
    private final KeyTableSerializer<Integer, V> serializer;
    private final RecordStore store;
    private final boolean grows;
    private final BitSet isSpilled = new BitSet();
    private KeyTable<Integer, V> held = new KeyTable<>(4);
    private @Nullable FoldSizes<V> sizes;
    private @Nullable KeyTotals<Integer, V> spilled;

    AnswerTable(KeyTableSerializer<Integer, V> serializer, RecordStore store) {
        this.serializer = serializer;
        this.store = store;
        this.grows = serializer.folds.getLength() <= 0;
    }

    /** Has a place for each answer, also if that has spilled. */
    KeyTable<Integer, V> held() {
        return held;
    }

    void add(@Nullable V value) throws IOException {
        held.append(null, value, 0);
        if (grows) {
            set(held.size() - 1, value);
        }
    }

    /** Whoever changes the answer must {@link #set} it. */
    @Nullable V get(int index) throws IOException {
        return spilled != null && isSpilled.get(index) ? spilled.copyOf(index) : held.value(index);
    }

    void set(int index, @Nullable V value) throws IOException {
        if (spilled != null && isSpilled.get(index)) {
            spilled.put(index, value);
        } else if (grows && sizes().note(index, value) > KeyMerger.room(store)) {
            if (spilled == null) {
                spilled = new KeyTotals<>(serializer, store);
            }
            sizes().forget(index);
            held.set(index, null);
            isSpilled.set(index);
            spilled.put(index, value);
        } else {
            held.set(index, value);
        }
    }

    private FoldSizes<V> sizes() {
        if (sizes == null) {
            sizes = new FoldSizes<>(serializer.foldSizes());
        }
        return sizes;
    }

    void clear() {
        held = new KeyTable<>(4);
        sizes = null;
        if (spilled != null) {
            spilled.free();
            spilled = null;
            isSpilled.clear();
        }
    }
}
