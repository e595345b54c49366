package io.flinkcollectives.internal.memory;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.link.Waiter;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What the ranks of one communicator that are in one JVM share. */
public final class SharedMemory {
    final Exposure[] exposures;
    final long[] eager;
    final AtomicReferenceArray<@Nullable Waiter> waiters;

    /** Set by a rank that gives up. Every rank looks at it before it touches another's data. */
    volatile boolean broken;

    public SharedMemory(int size) {
        exposures =
                IntStream.range(0, size).mapToObj(index -> new Exposure()).toArray(Exposure[]::new);
        eager = EagerProtocol.newPlaces(size);
        waiters = new AtomicReferenceArray<>(size);
    }

    void wake(int index) {
        Waiter waiter = index < 0 ? null : waiters.get(index);
        if (waiter != null) {
            waiter.wake();
        }
    }

    /**
     * Written only by its own rank. Fetching a cache line from another core costs as much as a
     * small call's work, so what peers wait for lies on lines of its own, with all that such a call
     * needs.
     */
    static final class Exposure extends Padding2 {}

    @SuppressWarnings("UnusedVariable")
    static class Padding0 {
        private long p0, p1, p2, p3, p4, p5, p6, p7;
        private int gap;
    }

    static class Arrival extends Padding0 {
        /**
         * The number of the rank's latest call. Writing it releases the exposure's other fields.
         */
        volatile long arrived;

        /** Equal on ranks whose calls are equal. */
        long fingerprint;

        /** What the rank sends in a buffer call, where that starts, and the blocks' distance. */
        @Nullable Object data;

        int offset;
        int stride;
        @Nullable CallId id;
        @Nullable Object offer;
    }

    @SuppressWarnings("UnusedVariable")
    static class Padding1 extends Arrival {
        private long p0, p1, p2, p3, p4, p5, p6, p7, p8, p9, p10, p11, p12, p13, p14, p15;
    }

    static class Departure extends Padding1 {
        /** The latest call in which the rank has stopped touching others' data. */
        volatile long left;
    }

    @SuppressWarnings("UnusedVariable")
    static class Padding2 extends Departure {
        private long p0, p1, p2, p3, p4, p5, p6, p7;
    }
}
