package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.control.Control;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;

/** An ordered byte stream to one peer, on one lane. Nothing here blocks. */
abstract class DataLink {
    private long written;
    private long read;
    private volatile boolean awaited;

    final int write(ByteBuffer from) throws IOException {
        int count = put(from);
        written += count;
        return count;
    }

    final int read(ByteBuffer into) throws IOException {
        int count = take(into);
        read += count;
        return count;
    }

    abstract int put(ByteBuffer from) throws IOException;

    abstract int take(ByteBuffer into) throws IOException;

    /** Tells whether all that was written has left this process's own buffers. */
    boolean flush() throws IOException {
        return true;
    }

    boolean isDialling() {
        return false;
    }

    /** Makes the selector watch for these operations, of which there may be none. */
    void watch(Selector selector, int operations) throws IOException {
        awaited = (operations & SelectionKey.OP_READ) != 0;
    }

    final long written() {
        return written;
    }

    final Control.Traffic traffic(int peer, int lane) {
        return new Control.Traffic(peer, lane, written, read, awaited);
    }
}
