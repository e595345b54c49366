package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.net.ByteStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/** The bytes to and from one peer on one lane. It moves nothing until its stream is there. */
final class DataLink {
    private final CompletableFuture<ByteStream> pending;
    private final boolean dials;
    private final Waiter waiter;
    private @Nullable ByteStream stream;
    private long written;
    private long read;
    private volatile boolean awaited;

    DataLink(CompletableFuture<ByteStream> pending, boolean dials, Waiter waiter) {
        this.pending = pending;
        this.dials = dials;
        this.waiter = waiter;
    }

    private @Nullable ByteStream stream() throws IOException {
        if (stream == null && pending.isDone()) {
            try {
                stream = pending.join();
            } catch (CompletionException e) {
                Throwable cause = ExceptionUtils.stripCompletionException(e);
                throw new IOException(cause.getMessage(), cause);
            }
        }
        return stream;
    }

    int write(ByteBuffer from) throws IOException {
        ByteStream open = stream();
        int count = open == null ? 0 : open.write(from);
        written += count;
        return endWait(count);
    }

    int write(ByteBuffer head, ByteBuffer body) throws IOException {
        ByteStream open = stream();
        int count = open == null ? 0 : open.write(head, body);
        written += count;
        return endWait(count);
    }

    int read(ByteBuffer into) throws IOException {
        ByteStream open = stream();
        int count = open == null ? 0 : open.read(into);
        read += count;
        return endWait(count);
    }

    /** Ends the wait before a user's op gets to run, or a slow op would pass for a silent link. */
    private int endWait(int moved) {
        if (moved > 0) {
            waiter.resume();
        }
        return moved;
    }

    /** Tells whether all that was written has left this process's own buffers. */
    boolean flush() throws IOException {
        return stream == null || stream.flush();
    }

    boolean isDialling() {
        return dials && !pending.isDone();
    }

    /** Makes the selector watch for these operations, of which there may be none. */
    void watch(Selector selector, int operations) throws IOException {
        awaited = (operations & SelectionKey.OP_READ) != 0;
        if (stream != null) {
            stream.watch(selector, operations);
        }
    }

    long written() {
        return written;
    }

    /** Credit on its way counts as a byte in flight, or the hub could see a deadlock. */
    Control.Traffic traffic(Control.LinkName name) {
        ByteStream open = stream;
        long held = open != null && open.awaitsCredit() ? 1 : 0;
        return new Control.Traffic(
                name.peer(), name.lane(), written + held, read, awaited && waiter.stall() != null);
    }
}
