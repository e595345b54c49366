package io.flinkcollectives.streaming.internal.conductor;

import java.util.NavigableSet;
import java.util.TreeSet;

/**
 * Decides when the keeper may end, once the last loop has.
 *
 * <p>When all tasks have ended, Flink triggers one last checkpoint, and waits for the next periodic
 * one if that fails. It fails if a task finishes at that moment, as those before a loop do right
 * after a checkpoint. So the keeper stays until that is over, but never longer than the interval.
 */
final class KeeperRelease {
    private static final long FINISHING_MILLIS = 500;

    private final long intervalMillis;
    private final NavigableSet<Long> incomplete = new TreeSet<>();
    private long calmFrom = Long.MIN_VALUE;
    private long latest = Long.MAX_VALUE;

    /** The interval is 0 without checkpointing. */
    KeeperRelease(long intervalMillis) {
        this.intervalMillis = Math.min(intervalMillis, Long.MAX_VALUE / 4);
    }

    void taken(long checkpoint) {
        incomplete.add(checkpoint);
    }

    void completed(long checkpoint, long now) {
        incomplete.headSet(checkpoint, true).clear();
        calmFrom = now + FINISHING_MILLIS;
    }

    void aborted(long checkpoint) {
        incomplete.remove(checkpoint);
    }

    /** Returns when to release the keeper, as far as is known now. */
    long time(long now, boolean checkpointUnderWay) {
        latest = Math.min(latest, now + intervalMillis);
        return checkpointUnderWay || !incomplete.isEmpty() ? latest : Math.min(latest, calmFrom);
    }
}
