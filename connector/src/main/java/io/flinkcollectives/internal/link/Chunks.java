package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.element.Chunk;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The direct buffers that a running schedule moves its bytes through: at most 1.25 MiB. */
final class Chunks {
    /** Just under 256 KiB: four of the kernel's largest segments, with no runt behind them. */
    static final int BYTES = 4 * 65_472;

    private static final int FOR_SENDING = 4;

    private final @Nullable Chunk[] chunks = new Chunk[FOR_SENDING + 1];
    private final @Nullable Object[] owners = new Object[FOR_SENDING];
    private int nextForSending;

    /** Returns the number of the chunk that a new send should use. Sends may have to share. */
    int assign() {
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
    }

    Chunk forSending(int chunk) {
        return atLeast(chunk, BYTES);
    }

    /** Returns the chunk for receiving, which is larger only for an op's very wide element. */
    Chunk forReceiving(int elementBytes) {
        return atLeast(FOR_SENDING, Math.max(BYTES, Header.BYTES + elementBytes));
    }

    private Chunk atLeast(int number, int bytes) {
        Chunk chunk = chunks[number];
        if (chunk == null || chunk.bytes().capacity() < bytes) {
            chunk =
                    new Chunk(
                            bytes > BYTES
                                    ? ByteBuffer.allocate(bytes)
                                    : ByteBuffer.allocateDirect(bytes));
            chunks[number] = chunk;
        }
        return chunk;
    }
}
