package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.function.ThrowingConsumer;

/** The serialized records of one range, on the heap or spilled. */
final class StoredRange {
    private static final int SPILLED_BLOCK_BYTES = 256 << 10;

    /** Whole records from one source. */
    private record Block(int source, Supplier<byte[]> bytes) {}

    private final RecordStore store;
    private final List<Block> spilled = new ArrayList<>();
    private final List<Block> held = new ArrayList<>();
    private long bytes;
    private long heldBytes;

    StoredRange(RecordStore store) {
        this.store = store;
    }

    /** Returns false if it is time to spill. */
    boolean add(int source, byte[] records) {
        held.add(new Block(source, () -> records));
        bytes += records.length;
        heldBytes += records.length;
        return store.overdraw(records.length);
    }

    long bytes() {
        return bytes;
    }

    /** Moves the records to disk, where the neighbouring blocks of a source become one. */
    void spill(DataOutputSerializer buffer) throws IOException {
        held.sort(Comparator.comparingInt(Block::source));
        for (int next = 0; next < held.size(); ) {
            int source = held.get(next).source;
            buffer.clear();
            do {
                buffer.write(held.get(next++).bytes.get());
            } while (next < held.size()
                    && held.get(next).source == source
                    && buffer.length() < SPILLED_BLOCK_BYTES);
            RecordStore.Extent extent = store.write(buffer);
            spilled.add(new Block(source, () -> store.read(extent)));
        }
        dropHeld();
    }

    /** Reads the records by source, then by arrival. */
    <T> void forEach(TypeSerializer<T> serializer, ThrowingConsumer<T, IOException> action)
            throws IOException {
        List<Block> all = new ArrayList<>(spilled);
        all.addAll(held);
        all.sort(Comparator.comparingInt(Block::source));
        for (Block block : all) {
            DataInputDeserializer in = new DataInputDeserializer(block.bytes.get());
            while (in.available() > 0) {
                action.accept(serializer.deserialize(in));
            }
        }
    }

    void dropHeld() {
        held.clear();
        store.unreserve(heldBytes);
        heldBytes = 0;
    }
}
