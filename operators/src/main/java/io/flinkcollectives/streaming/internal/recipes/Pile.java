package io.flinkcollectives.streaming.internal.recipes;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/** The serialized records of one range, on the heap or spilled. */
final class Pile {
    private static final int SPILLED_BLOCK_BYTES = 256 << 10;

    /** Whole records from one source. Without bytes, they are at {@code position} in the file. */
    @SuppressWarnings("ArrayRecordComponent")
    private record Block(int source, byte @Nullable [] bytes, long position, int length) {}

    private final SpillFile file;
    private final List<Block> blocks = new ArrayList<>();
    private final List<Block> held = new ArrayList<>();
    private long bytes;

    Pile(SpillFile file) {
        this.file = file;
    }

    void add(int source, byte[] records) {
        held.add(new Block(source, records, 0, records.length));
        bytes += records.length;
    }

    long bytes() {
        return bytes;
    }

    long heapBytes() {
        return held.stream().mapToLong(Block::length).sum();
    }

    /** Moves the records to the file, where the neighbouring blocks of a source become one. */
    void spill() throws IOException {
        held.sort(Comparator.comparingInt(Block::source));
        Block last = null;
        for (Block block : held) {
            long position = file.append(read(block));
            if (last != null && last.source == block.source && last.length < SPILLED_BLOCK_BYTES) {
                last = new Block(last.source, null, last.position, last.length + block.length);
                blocks.set(blocks.size() - 1, last);
            } else {
                last = new Block(block.source, null, position, block.length);
                blocks.add(last);
            }
        }
        held.clear();
    }

    /** Reads the records by source, then by arrival. */
    <T> void forEach(TypeSerializer<T> serializer, ThrowingConsumer<T, IOException> action)
            throws IOException {
        List<Block> all = new ArrayList<>(blocks);
        all.addAll(held);
        all.sort(Comparator.comparingInt(Block::source));
        for (Block block : all) {
            DataInputDeserializer in = new DataInputDeserializer(read(block));
            while (in.available() > 0) {
                action.accept(serializer.deserialize(in));
            }
        }
    }

    void clear() {
        blocks.clear();
        held.clear();
    }

    private byte[] read(Block block) throws IOException {
        return block.bytes != null ? block.bytes : file.read(block.position, block.length);
    }
}
