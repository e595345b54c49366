package io.flinkcollectives.internal.link;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A link to a rank of the same JVM, for the schedules of groups that span several. */
final class MemoryLink extends DataLink {
    /** One direction: a ring with one writer and one reader. */
    static final class Pipe {
        private volatile byte[] ring = new byte[0];
        private volatile long head;
        private volatile long tail;
        private volatile @Nullable Waiter writer;
        private volatile @Nullable Waiter reader;
    }

    private final Pipe out;
    private final Pipe in;
    private final int maxBytes;

    MemoryLink(Pipe out, Pipe in, Waiter waiter, int maxBytes) {
        this.out = out;
        this.in = in;
        this.maxBytes = maxBytes;
        out.writer = waiter;
        in.reader = waiter;
    }

    @Override
    int put(ByteBuffer from) {
        long tail = out.tail;
        int used = (int) (tail - out.head);
        if (used == 0 && out.ring.length < Math.min(maxBytes, from.remaining())) {
            out.ring = new byte[(int) Math.min(maxBytes, 4L * from.remaining())];
        }
        byte[] ring = out.ring;
        int count = Math.min(from.remaining(), ring.length - used);
        if (count > 0) {
            int at = (int) (tail % ring.length);
            int first = Math.min(count, ring.length - at);
            from.get(ring, at, first).get(ring, 0, count - first);
            out.tail = tail + count;
            wake(out.reader);
        }
        return count;
    }

    @Override
    int take(ByteBuffer into) {
        long head = in.head;
        int count = (int) Math.min(into.remaining(), in.tail - head);
        if (count > 0) {
            byte[] ring = in.ring;
            int at = (int) (head % ring.length);
            int first = Math.min(count, ring.length - at);
            into.put(ring, at, first).put(ring, 0, count - first);
            in.head = head + count;
            wake(in.writer);
        }
        return count;
    }

    private static void wake(@Nullable Waiter waiter) {
        if (waiter != null) {
            waiter.wake();
        }
    }
}
