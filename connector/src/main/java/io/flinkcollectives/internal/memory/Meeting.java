package io.flinkcollectives.internal.memory;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.link.Waiter;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What the ranks of one communicator share when all of them are in one JVM. */
public final class Meeting {
    final Seat[] seats;
    final long[] board;
    final AtomicReferenceArray<@Nullable Waiter> waiters;

    /** Set by a rank that gives up. Every rank looks at it before it touches another's data. */
    volatile boolean broken;

    public Meeting(int size) {
        seats = IntStream.range(0, size).mapToObj(index -> new Seat()).toArray(Seat[]::new);
        board = Board.newPlaces(size);
        waiters = new AtomicReferenceArray<>(size);
    }

    void wake(int index) {
        Waiter waiter = index < 0 ? null : waiters.get(index);
        if (waiter != null) {
            waiter.wake();
        }
    }

    /** Written only by its own rank. The padding keeps other seats off its cache lines. */
    @SuppressWarnings("UnusedVariable")
    static class Padding {
        private long p0, p1, p2, p3, p4, p5, p6, p7;
        private int gap;
    }

    static class SeatFields extends Padding {
        /** The number of the rank's latest call. Writing it releases the two fields below. */
        volatile long arrived;

        @Nullable CallId id;
        @Nullable Object offer;

        /** The latest call in which the rank has stopped touching others' data. */
        volatile long left;
    }

    @SuppressWarnings("UnusedVariable")
    static final class Seat extends SeatFields {
        private long q0, q1, q2, q3, q4, q5, q6, q7;
    }
}
