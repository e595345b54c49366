package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.internal.storage.PieceInput;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.SupplierWithException;

/** The serialized records of one range, on the heap or spilled. */
final class StoredRange {
    /** A larger range is split before it is sorted, and is read a block at a time. */
    static final long MAX_SORTED_BYTES = 2 << 20;

    private static final int RUN_BYTES = 256 << 10;
    private static final int BLOCK_OVERHEAD = 64;

    /** Bytes from one source, which may begin or end within a record. */
    private record Block(int source, SupplierWithException<byte[], IOException> bytes) {}

    /** Spilled blocks. Only two numbers stay on the heap for each source in it. */
    @SuppressWarnings("ArrayRecordComponent")
    private record SpilledRun(Extent extent, int[] sources, int[] ends) {}

    private final RecordStore store;
    private final List<SpilledRun> spilled = new ArrayList<>();
    private List<Block> held = new ArrayList<>();
    private long bytes;
    private long heldBytes;

    StoredRange(RecordStore store) {
        this.store = store;
    }

    /** Returns false if it is time to spill. */
    boolean add(int source, byte[] block) {
        held.add(new Block(source, () -> block));
        bytes += block.length;
        heldBytes += BLOCK_OVERHEAD + block.length;
        return store.grow(BLOCK_OVERHEAD + block.length);
    }

    long bytes() {
        return bytes;
    }

    /** Moves the records to disk, where the neighbouring blocks of a source become one. */
    void spill() throws IOException {
        held.sort(Comparator.comparingInt(Block::source));
        for (int from = 0, to = 0; from < held.size(); from = to) {
            for (int length = 0; to < held.size() && length < RUN_BYTES; to++) {
                length += held.get(to).bytes.get().length;
            }
            spilled.add(spill(held.subList(from, to)));
        }
        dropHeld();
    }

    private SpilledRun spill(List<Block> blocks) throws IOException {
        int[] sources = blocks.stream().mapToInt(Block::source).distinct().toArray();
        int[] ends = new int[sources.length];
        Extent extent =
                store.files()
                        .append(
                                out -> {
                                    int end = 0;
                                    for (Block block : blocks) {
                                        out.write(block.bytes.get());
                                        end += block.bytes.get().length;
                                        ends[Arrays.binarySearch(sources, block.source)] = end;
                                    }
                                });
        return new SpilledRun(extent, sources, ends);
    }

    /** Reads the records by source, then by arrival, and tells whether the reader took them all. */
    <T> boolean readWhile(
            TypeSerializer<T> serializer, FunctionWithException<T, Boolean, IOException> reader)
            throws IOException {
        Iterator<Block> blocks = blocks().iterator();
        PieceInput stream =
                new PieceInput(() -> blocks.hasNext() ? blocks.next().bytes.get() : null);
        byte[] all = new byte[bytes <= MAX_SORTED_BYTES ? (int) bytes : 0];
        DataInputDeserializer atOnce =
                new DataInputDeserializer(all, 0, stream.readNBytes(all, 0, all.length));
        DataInputView in = all.length > 0 ? atOnce : new DataInputViewStreamWrapper(stream);
        while (atOnce.available() > 0 || stream.available() > 0) {
            if (!reader.apply(serializer.deserialize(in))) {
                return false;
            }
        }
        return true;
    }

    private List<Block> blocks() {
        List<Block> all = new ArrayList<>();
        for (SpilledRun run : spilled) {
            for (int i = 0; i < run.sources.length; i++) {
                int from = i == 0 ? 0 : run.ends[i - 1];
                int length = run.ends[i] - from;
                all.add(new Block(run.sources[i], () -> run.extent.read(from, length)));
            }
        }
        all.addAll(held);
        all.sort(Comparator.comparingInt(Block::source));
        return all;
    }

    private void dropHeld() {
        held = new ArrayList<>();
        store.grow(-heldBytes);
        heldBytes = 0;
    }

    void free() {
        dropHeld();
        spilled.forEach(run -> store.files().free(run.extent));
        spilled.clear();
    }
}
