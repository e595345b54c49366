package io.flinkcollectives.streaming.internal.conductor.statemachine;

/**
 * Decides when held Intakes may run on to a checkpoint's barrier, which may be queued behind their
 * input. What that admits is bounded by Flink's buffers.
 *
 * <p>The buffers fill again at once, so behind a slow sink an overdraft for every checkpoint would
 * let the backlog grow for ever. There a checkpoint first waits until the last overdraft has been
 * worked off, as a barrier waits for Flink's buffers. It does not wait for a long round.
 */
final class Overdraft {
    /** A barrier that starts at a source or overtakes records comes by itself within this time. */
    static final long GRACE_MILLIS = 100;

    static final long LONG_ROUND_MILLIS = 1_000;

    private final CheckpointTracker checkpoints;
    private final OutstandingCues cues;
    private final long maxWaitMillis;
    private long grantedFor = CheckpointTracker.NONE;

    /** The due rounds that the Ranks must get back to, to have worked the overdraft off. */
    private long dueBefore = Long.MAX_VALUE;

    private long deadline = Long.MAX_VALUE;

    Overdraft(CheckpointTracker checkpoints, OutstandingCues cues, long checkpointTimeoutMillis) {
        this.checkpoints = checkpoints;
        this.cues = cues;
        this.maxWaitMillis = checkpointTimeoutMillis / 4;
    }

    /** Returns the checkpoint whose barrier every Intake may now run on to, or NONE. */
    long checkpoint(long now) {
        if (!cues.unfinished()) {
            dueBefore = Long.MAX_VALUE;
        }
        deadline = Long.MAX_VALUE;
        long oldest = checkpoints.oldest();
        if (oldest != CheckpointTracker.NONE && oldest != grantedFor) {
            long from = checkpoints.since() + GRACE_MILLIS;
            if (cues.dueRounds() > dueBefore) {
                long longRound = cues.lastRoundTime() + LONG_ROUND_MILLIS;
                from = Math.max(from, Math.min(longRound, checkpoints.since() + maxWaitMillis));
            }
            if (now < from) {
                deadline = from;
                return CheckpointTracker.NONE;
            }
            grantedFor = oldest;
        }

        return oldest;
    }

    /** Notes that an Intake runs on although due rounds wait. */
    void use() {
        dueBefore = Math.min(dueBefore, cues.dueRounds());
    }

    long deadline() {
        return deadline;
    }
}
