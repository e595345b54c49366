package io.flinkcollectives.streaming.internal.conductor.statemachine;

import java.util.ArrayDeque;
import java.util.Deque;

/** Knows when the records of count rounds have waited their maximum delay. */
final class DelayedRounds {
    /** Records that come within this part of the delay share a deadline, which bounds the queue. */
    private static final int STEPS = 1024;

    /** At {@code time}, the count of cued rounds must have reached {@code rounds}. */
    private record Due(long time, long rounds) {}

    private final long delayMillis;
    private final Deque<Due> queue = new ArrayDeque<>();

    DelayedRounds(long delayMillis) {
        this.delayMillis = Math.min(delayMillis, Long.MAX_VALUE / 4);
    }

    /**
     * Returns the count of cued rounds that must be reached now.
     *
     * @param reached the count that is reached anyway
     * @param toEmpty the count that would take all that is pending
     */
    long due(long reached, long toEmpty, long now) {
        long due = reached;
        while (!queue.isEmpty() && (queue.element().rounds <= due || queue.element().time <= now)) {
            due = Math.max(due, queue.remove().rounds);
        }
        Due latest = queue.peekLast();
        if (toEmpty > (latest == null ? due : latest.rounds)) {
            boolean shares =
                    latest != null && now + delayMillis - latest.time <= delayMillis / STEPS;
            queue.add(new Due(shares ? queue.removeLast().time : now + delayMillis, toEmpty));
        }
        return due;
    }

    long deadline() {
        return queue.isEmpty() ? Long.MAX_VALUE : queue.element().time;
    }
}
