package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.element.Chunk;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The buffers that a running schedule moves its bytes through. Tasks have little direct memory, so
 * all ranks of a JVM share 30 MiB of it, and a call that finds none free uses small heap buffers.
 */
final class Chunks {
    /** Just under 256 KiB: four of the kernel's largest segments, with no runt behind them. */
    static final int BYTES = 4 * 65_472;

    private static final int HEAP_BYTES = BYTES / 8;
    private static final int FOR_SENDING = 4;
    private static final int RECEIVING = FOR_SENDING;

    /** The room of the first two chunks as one. It saves a tenth where a rank only sends. */
    private static final int DOUBLE = RECEIVING + 1;

    private static final int MAX_DIRECT = 24;
    private static final List<Chunks> DIRECT = new CopyOnWriteArrayList<>();

    private final boolean direct;
    private final AtomicBoolean borrowed = new AtomicBoolean(true);

    private final @Nullable Chunk[] chunks = new Chunk[DOUBLE + 1];
    private final @Nullable Object[] owners = new Object[DOUBLE + 1];
    private @Nullable Chunk wide;
    private int nextForSending;

    private Chunks(boolean direct) {
        this.direct = direct;
    }

    /** Returns chunks until {@link #release}. The caller's last are likely still in its cache. */
    static Chunks borrow(@Nullable Chunks last) {
        if (last != null && last.tryBorrowDirect()) {
            return last;
        }
        for (Chunks chunks : DIRECT) {
            if (chunks.tryBorrowDirect()) {
                return chunks;
            }
        }
        synchronized (DIRECT) {
            if (DIRECT.size() < MAX_DIRECT) {
                Chunks more = new Chunks(true);
                DIRECT.add(more);
                return more;
            }
        }
        return last == null || last.direct ? new Chunks(false) : last;
    }

    private boolean tryBorrowDirect() {
        return direct && !borrowed.get() && borrowed.compareAndSet(false, true);
    }

    /**
     * Returns the number of the chunk that a new send should use. Sends may have to share.
     *
     * @param alone whether it is the only message of its step
     */
    int assign(boolean alone) {
        if (alone) {
            return DOUBLE;
        }
        nextForSending = (nextForSending + 1) % FOR_SENDING;
        return nextForSending;
    }

    void beginStep() {
        nextForSending = FOR_SENDING - 1;
    }

    /** Takes a chunk, and tells whether it still holds what this owner last put there. */
    boolean claim(int chunk, Object owner) {
        boolean kept = owners[chunk] == owner;
        owners[chunk] = owner;
        return kept;
    }

    void release() {
        Arrays.fill(owners, null);
        wide = null;
        borrowed.setRelease(false);
    }

    Chunk forSending(int number) {
        return chunk(number);
    }

    private Chunk chunk(int number) {
        Chunk chunk = chunks[number];
        if (chunk == null) {
            int bytes = direct ? BYTES : HEAP_BYTES;
            chunk =
                    new Chunk(
                            number < 2
                                    ? chunk(DOUBLE)
                                            .bytes()
                                            .duplicate()
                                            .clear()
                                            .slice(number * bytes, bytes)
                                    : allocate(number == DOUBLE ? 2 * bytes : bytes));
            chunks[number] = chunk;
        }
        return chunk;
    }

    private ByteBuffer allocate(int bytes) {
        return direct ? ByteBuffer.allocateDirect(bytes) : ByteBuffer.allocate(bytes);
    }

    /** Returns the chunk for receiving. For an op's very wide element, it lasts only the call. */
    Chunk forReceiving(int elementBytes) {
        Chunk usual = chunk(RECEIVING);
        if (Header.BYTES + elementBytes <= usual.bytes().capacity()) {
            return usual;
        }
        if (wide == null) {
            wide = new Chunk(ByteBuffer.allocate(Header.BYTES + elementBytes));
        }
        return wide;
    }
}
