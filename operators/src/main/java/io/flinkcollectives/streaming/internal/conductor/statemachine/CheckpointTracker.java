package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.CollectiveException;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** Knows which checkpoints no longer hold back what comes behind their barriers. */
final class CheckpointTracker {
    private final long timeoutMillis;
    private final SortedMap<Long, Long> deadlines = new TreeMap<>();
    private final SortedSet<Long> aborted = new TreeSet<>();
    private long taken = -1;
    private long expired = -1;

    CheckpointTracker(long timeoutMillis) {
        this.timeoutMillis = timeoutMillis;
    }

    void announce(long id, long now) {
        if (!isOver(id)) {
            deadlines.putIfAbsent(id, now + timeoutMillis);
        }
    }

    boolean isOver(long id) {
        return id <= Math.max(taken, expired) || aborted.contains(id);
    }

    /** Refuses a checkpoint whose barriers have been passed. */
    void checkNotExpired(long id) {
        if (id <= expired) {
            throw new CollectiveException(
                    "Checkpoint "
                            + id
                            + " reached the Conductor after its timeout, and would not be"
                            + " consistent");
        }
    }

    void take(long id) {
        taken = id;
        deadlines.headMap(id + 1).clear();
        aborted.headSet(id + 1).clear();
    }

    void abort(long id) {
        deadlines.remove(id);
        if (id > taken) {
            aborted.add(id);
        }
    }

    /** Word of an abort can get lost, but a checkpoint does not outlive its timeout. */
    void expire(long now) {
        while (now >= deadline()) {
            expired = deadlines.firstKey();
            deadlines.remove(expired);
        }
    }

    long deadline() {
        return deadlines.isEmpty() ? Long.MAX_VALUE : deadlines.get(deadlines.firstKey());
    }
}
