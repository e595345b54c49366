package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.element.Chunk;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import org.jspecify.annotations.Nullable;

/** Reads exactly one message, and hands on each chunk while it is in the cache. */
abstract class ActiveReceive extends ActiveTransfer {
    private static final byte[] NONE = {};

    final Chunk chunk;

    private final Route route;
    private final int counts;
    private final long headBytes;
    private long received;

    /** The counts that have been read, or -1 before the header. */
    private int counted = -1;

    /** The start of a header or an element, kept because all receives share one chunk. */
    private byte[] rest = NONE;

    private @Nullable ByteBuffer window;

    ActiveReceive(Transfer plan, Route route, int counts, int elementBytes) {
        super(plan);
        this.route = route;
        this.counts = counts;
        this.headBytes = Header.BYTES + (long) counts * Long.BYTES;
        this.chunk = route.chunks().forReceiving(elementBytes);
    }

    /** Returns the bytes after the header that may be read, or -1 to read nothing yet. */
    abstract long bodyBytes(long limit);

    abstract void onCount(int index, long count) throws IOException;

    /** Takes whole elements from the chunk. */
    abstract void unpackBody(ByteBuffer bytes);

    /** Hears that the body has arrived up to here, the last of it in a window. */
    void onArrived(long bytes) {}

    final boolean hasHeader() {
        return counted == counts;
    }

    @Override
    boolean advance(long limit) throws IOException {
        if (interest(limit) == 0) {
            return false;
        }
        long body = bodyBytes(limit);
        if (window == null || !window.hasRemaining()) {
            long from = hasHeader() ? received - headBytes - rest.length : 0;
            ByteBuffer next = window(from, Math.min(body, from + Chunks.BYTES));
            window = next == null || (hasHeader() && next.remaining() <= rest.length) ? null : next;
        }
        if (window != null && hasHeader()) {
            return readInto(window);
        }
        ByteBuffer bytes = chunk.bytes().clear().put(rest);
        // Nothing goes into a window before the header has been checked.
        long end = headBytes + (window == null ? body : 0);
        bytes.limit((int) Math.min(bytes.capacity(), rest.length + end - received));
        int count = route.link().read(bytes);
        if (count == 0) {
            return false;
        }
        received += count;
        bytes.flip();
        if (counted < 0 && bytes.remaining() >= Header.BYTES) {
            Groups groups = route.groups();
            Header.expect(
                    bytes,
                    route.id(),
                    plan.length(),
                    counts,
                    groups.worldRank(plan.peer()),
                    groups.worldRank(groups.self()));
            counted = 0;
        }
        while (counted >= 0 && counted < counts && bytes.remaining() >= Long.BYTES) {
            onCount(counted++, bytes.getLong());
        }
        if (hasHeader()) {
            unpackBody(bytes);
            done = position == plan.length();
        }
        rest = bytes.hasRemaining() ? new byte[bytes.remaining()] : NONE;
        bytes.get(rest);
        return true;
    }

    private boolean readInto(ByteBuffer own) throws IOException {
        int count = route.link().read(own.put(rest));
        rest = NONE;
        if (count > 0) {
            received += count;
            onArrived(received - headBytes);
            done = position == plan.length();
        }
        return count > 0;
    }

    @Override
    final int interest(long limit) {
        long body = bodyBytes(limit);
        return body >= 0 && received < headBytes + body ? SelectionKey.OP_READ : 0;
    }

    @Override
    final Route route() {
        return route;
    }
}
