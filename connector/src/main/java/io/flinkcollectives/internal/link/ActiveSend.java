package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.element.Chunk;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import org.jspecify.annotations.Nullable;

/**
 * Packs a message chunk by chunk. If another send takes its chunk, it packs that part again. What
 * has a window goes to the link unpacked.
 */
abstract class ActiveSend extends ActiveTransfer {
    /** After losing a chunk, pack little: the socket was full, and may still be. */
    private static final int PROBE_BYTES = 32 << 10;

    final Chunk chunk;

    private final Route route;
    private final int counts;
    private final long headBytes;
    private long sent;
    private long packed;
    private @Nullable ByteBuffer window;

    ActiveSend(Transfer plan, Route route, int counts) {
        super(plan);
        this.route = route;
        this.counts = counts;
        this.headBytes = Header.BYTES + (long) counts * Long.BYTES;
        this.chunk = route.chunks().forSending(route.chunk());
    }

    /** Returns the bytes after the header that this limit allows, or -1 to hold all back. */
    abstract long bodyBytes(long limit);

    abstract long count(int index);

    /**
     * Packs some of the body, up to {@code end}.
     *
     * @return where it began, which is {@code from} or the start of the element there
     */
    abstract long packBody(long from, long end, int room);

    /** Hears how much of the body has gone. */
    abstract void onSent(long bytes);

    @Override
    final boolean advance(long limit) throws IOException {
        long before = sent;
        long body = bodyBytes(limit);
        if (body < 0) {
            return false;
        }
        if (sent < headBytes + body && !sendWindow(body)) {
            if (!route.chunks().claim(route.chunk(), this) || sent == packed) {
                int room = chunk.bytes().capacity();
                pack(body, sent == packed ? room : Math.min(room, PROBE_BYTES));
            }
            sent += route.link().write(chunk.bytes());
        }
        long reached = position;
        onSent(Math.max(0, sent - headBytes));
        done = route.link().flush() && limit == plan.length() && sent == headBytes + body;
        return done || sent > before || position > reached;
    }

    /** Writes from a window, behind what is left of the header, and tells whether there is one. */
    private boolean sendWindow(long body) throws IOException {
        long head = Math.max(0, headBytes - sent);
        if ((window == null || !window.hasRemaining()) && head < PROBE_BYTES / 2) {
            long from = sent + head - headBytes;
            window = window(from, Math.min(body, from + Chunks.BYTES - head));
        }
        ByteBuffer own = window;
        if (own == null) {
            return false;
        }
        if (head > 0) {
            route.chunks().claim(route.chunk(), this);
            pack(0, chunk.bytes().capacity());
            sent += route.link().write(chunk.bytes(), own);
        } else {
            sent += route.link().write(own);
        }
        packed = sent;
        return true;
    }

    private void pack(long body, int maxBytes) {
        ByteBuffer bytes = chunk.bytes().clear();
        long start = sent < Header.BYTES ? 0 : Math.min(headBytes, sent - sent % Long.BYTES);
        if (start == 0) {
            Header.write(bytes, route.id(), plan.length(), counts);
        }
        while (start + bytes.position() < headBytes && bytes.position() < maxBytes) {
            bytes.putLong(count((int) ((start + bytes.position() - Header.BYTES) / Long.BYTES)));
        }
        if (start + bytes.position() == headBytes) {
            start += packBody(Math.max(0, sent - headBytes), body, maxBytes - bytes.position());
        }
        packed = start + bytes.position();
        bytes.flip().position((int) (sent - start));
    }

    @Override
    final int interest(long limit) {
        long body = bodyBytes(limit);
        return body >= 0 && (sent < headBytes + body || limit == plan.length())
                ? SelectionKey.OP_WRITE
                : 0;
    }

    @Override
    final Route route() {
        return route;
    }
}
