package io.flinkcollectives.internal.net;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;

/**
 * An ordered stream of bytes to one peer. Nothing here blocks, and one thread uses it at a time.
 */
public interface ByteStream extends Closeable {
    /** Reads what has arrived, and returns how many bytes that was. */
    int read(ByteBuffer into) throws IOException;

    /** Writes what there is room for, and returns how many bytes that was. */
    int write(ByteBuffer from) throws IOException;

    /** Writes what there is room for of two buffers, one after the other. */
    default int write(ByteBuffer head, ByteBuffer body) throws IOException {
        int count = write(head);
        return head.hasRemaining() ? count : count + write(body);
    }

    /** Pushes on what a write has taken but not yet sent, and tells whether nothing is left. */
    default boolean flush() throws IOException {
        return true;
    }

    /** Makes the selector wake for these operations, of which there may be none. */
    void watch(Selector selector, int operations) throws IOException;

    /** Tells whether a write has found no room, although the peer may have read all. */
    default boolean awaitsCredit() {
        return false;
    }

    @Override
    void close();
}
