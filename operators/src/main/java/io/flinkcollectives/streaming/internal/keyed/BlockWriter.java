package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/** Cuts keys and folds into blocks. */
final class BlockWriter<K, A> {
    static final long BLOCK_BYTES = 128 << 10;

    /** A block of this size spills as a page of its own, so a reader holds no more. */
    private static final long LEAST_BLOCK_BYTES = 16 << 10;

    private final KeyTableSerializer<K, A> serializer;
    private final long blockBytes;
    private final ThrowingConsumer<KeyTable<K, A>, IOException> out;
    private @Nullable KeyTable<K, A> block;
    private int capacity = 4;

    BlockWriter(
            KeyTableSerializer<K, A> serializer,
            long blockBytes,
            ThrowingConsumer<KeyTable<K, A>, IOException> out) {
        this.serializer = serializer;
        this.blockBytes = blockBytes;
        this.out = out;
    }

    /** Returns the size of a block where so many are written or read side by side. */
    static long blockBytes(RecordStore store, int streams) {
        return Math.max(LEAST_BLOCK_BYTES, Math.min(BLOCK_BYTES, store.share() / 8 / streams));
    }

    /** Adds a block to a log that is read side by side with others. */
    static <K, A> void addAsPage(KeyTable<K, A> block, RecordLog<KeyTable<K, A>> log)
            throws IOException {
        log.add(block);
        if (block.heapBytes() >= LEAST_BLOCK_BYTES) {
            log.seal();
        }
    }

    /** An answer needs no key, since its place says what it answers. */
    void add(@Nullable K key, @Nullable A fold) throws IOException {
        if (block == null) {
            block = new KeyTable<>(capacity);
        }
        block.append(key, fold, serializer.sizeOf(key, fold));
        if (block.heapBytes() >= blockBytes) {
            flush();
        }
    }

    void flush() throws IOException {
        KeyTable<K, A> full = block;
        if (full != null) {
            block = null;
            capacity = full.size();
            out.accept(full);
        }
    }
}
