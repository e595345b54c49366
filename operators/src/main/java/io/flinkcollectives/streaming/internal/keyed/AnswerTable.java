package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.util.Arrays;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * The answers for one table's keys, by index. They may be far larger than the folds that the table
 * was cut by, so those that find no room spill.
 */
final class AnswerTable<V> {
    private final KeyTableSerializer<?, V> serializer;
    private final RecordStore store;
    private final boolean grows;
    private KeyTable<?, V> held = new KeyTable<>(4);
    private FoldSizes<V> sizes;
    private @Nullable Extent[] spilled = {};

    AnswerTable(KeyTableSerializer<?, V> serializer, RecordStore store) {
        this.serializer = serializer;
        this.store = store;
        this.grows = serializer.folds.getLength() <= 0;
        this.sizes = new FoldSizes<>(serializer.foldSizes());
    }

    /** Has a place for each answer, also if that has spilled. */
    KeyTable<?, V> held() {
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
        Extent extent = extentOf(index);
        return extent == null
                ? held.value(index)
                : Nullables.read(
                        serializer.folds,
                        new DataInputDeserializer(extent.read(0, extent.length())));
    }

    void set(int index, @Nullable V value) throws IOException {
        if (grows
                && (extentOf(index) != null || sizes.note(index, value) > KeyMerger.room(store))) {
            spill(index, value);
        } else {
            held.set(index, value);
        }
    }

    private @Nullable Extent extentOf(int index) {
        return index < spilled.length ? spilled[index] : null;
    }

    private void spill(int index, @Nullable V value) throws IOException {
        DataOutputSerializer bytes = new DataOutputSerializer(256);
        Nullables.write(value, serializer.folds, bytes);
        Extent old = extentOf(index);
        if (old != null && bytes.length() <= old.length()) {
            old.put(0, bytes.getSharedBuffer(), bytes.length());
            return;
        }
        if (old == null) {
            sizes.forget(index);
            held.set(index, null);
            spilled = index < spilled.length ? spilled : Arrays.copyOf(spilled, 2 * index + 1);
        } else {
            // Leaves room to grow, or each record would leave a dead copy on the disk.
            bytes.write(new byte[bytes.length() / 2]);
            store.files().free(old);
        }
        spilled[index] =
                store.files().append(out -> out.write(bytes.getSharedBuffer(), 0, bytes.length()));
    }

    void clear() {
        for (Extent extent : spilled) {
            if (extent != null) {
                store.files().free(extent);
            }
        }
        spilled = new Extent[0];
        held = new KeyTable<>(4);
        sizes = new FoldSizes<>(serializer.foldSizes());
    }
}
