package io.flinkcollectives.streaming.internal.conductor.statemachine;

/**
 * Keeps the Conductor's work for each rank independent of the group's size. A decision looks at all
 * ranks and may cue them all, so in a large group it waits for as many events as there are ranks,
 * or for a time that grows with them.
 */
final class DecisionPace {
    /** A smaller group never waits. */
    private static final int RANKS_FOR_EACH_MILLISECOND = 64;

    private int size;
    private int events;
    private long deadline = Long.MAX_VALUE;

    void form(int ranks) {
        size = ranks < RANKS_FOR_EACH_MILLISECOND ? 0 : ranks;
    }

    void countEvent() {
        events = Math.min(events + 1, size);
    }

    /** Tells whether to decide now. If not, ask again by the {@link #deadline}. */
    boolean isDue(long now) {
        deadline = Math.min(deadline, now + size / RANKS_FOR_EACH_MILLISECOND);
        if (events < size && now < deadline) {
            return false;
        }
        events = 0;
        deadline = Long.MAX_VALUE;
        return true;
    }

    /** Returns {@link Long#MAX_VALUE} unless a decision has been put off. */
    long deadline() {
        return deadline;
    }
}
