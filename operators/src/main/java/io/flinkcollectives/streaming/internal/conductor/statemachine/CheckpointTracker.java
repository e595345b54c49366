package io.flinkcollectives.streaming.internal.conductor.statemachine;

import java.util.List;
import java.util.NavigableMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Knows which checkpoints are under way, and so hold back what comes behind their barriers. */
final class CheckpointTracker {
    static final long NONE = -1;

    private final long lifetimeMillis;

    /** When the Conductor first heard of each checkpoint that is under way. */
    private final NavigableMap<Long, Long> underWay = new TreeMap<>();

    private final SortedSet<Long> aborted = new TreeSet<>();

    /** No checkpoint before this one can complete any more. */
    private long firstPossible;

    private long expired = NONE;
    private long latestReached = NONE;

    CheckpointTracker(long lifetimeMillis) {
        this.lifetimeMillis = lifetimeMillis;
    }

    void announce(long id, long now) {
        if (!isOver(id)) {
            underWay.putIfAbsent(id, now);
        }
    }

    boolean isOver(long id) {
        return id < firstPossible || aborted.contains(id);
    }

    /** Flink takes barriers in order, so the checkpoints before this one are taken or skipped. */
    void closeBefore(long id) {
        firstPossible = Math.max(firstPossible, id);
        underWay.headMap(id).clear();
        aborted.headSet(id).clear();
    }

    boolean hasExpired(long id) {
        return id <= expired;
    }

    void abort(long id) {
        underWay.remove(id);
        if (id >= firstPossible) {
            aborted.add(id);
        }
    }

    /**
     * An Intake has gone from one barrier to the next. A checkpoint that any Intake has skipped
     * never completes, though no word of an abort may come.
     */
    void reach(long previous, long id, long now) {
        List.copyOf(underWay.subMap(previous, false, id, false).keySet()).forEach(this::abort);
        if (id < latestReached && !underWay.containsKey(id)) {
            abort(id);
        }
        latestReached = Math.max(latestReached, id);
        announce(id, now);
    }

    /** Word of an abort can get lost, but a checkpoint does not outlive its timeout. */
    void expire(long now) {
        while (now >= deadline()) {
            expired = oldest();
            closeBefore(expired + 1);
        }
    }

    /** Returns the first checkpoint that is under way, or {@link #NONE}. */
    long oldest() {
        return underWay.isEmpty() ? NONE : underWay.firstKey();
    }

    /** Returns when the Conductor heard of the {@link #oldest} checkpoint, which must exist. */
    long since() {
        return underWay.firstEntry().getValue();
    }

    long deadline() {
        return underWay.isEmpty() ? Long.MAX_VALUE : since() + lifetimeMillis;
    }
}
