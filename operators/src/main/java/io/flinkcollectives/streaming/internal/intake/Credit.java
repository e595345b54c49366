package io.flinkcollectives.streaming.internal.intake;

import io.flinkcollectives.streaming.internal.handover.Inlet;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;

/** Turns a grant into a limit, by the size of this Intake's records and its share of the heap. */
final class Credit implements AutoCloseable {
    private static final long BYTES = 4 << 20;

    /**
     * Tiny records are also limited by number: to those of a moment, so that a grant's round trip
     * is a small part of their time, while a slow job keeps a short backlog.
     */
    private static final long MOMENT_NANOS = 15_000_000;

    private static final long SLOW_RECORDS = 32 << 10;
    private static final long FAST_RECORDS = 120 << 10;

    /** The pace is measured over so long, since the first credits pass at once behind any sink. */
    private static final long PACE_NANOS = 4 * MOMENT_NANOS;

    /**
     * Each grant costs a round trip to the Conductor, so the credit for large records may be
     * larger.
     */
    private static final long LARGE_RECORDS = 16;

    private static final long LARGE_BYTES = 16 << 20;

    /** One is filling, and two wait for the cues that have admitted them. */
    private static final long CREDITS_UNDER_WAY = 3;

    private final HeapBudget budget;
    private final RoundRule rule;
    private final long maxSkewBytes;
    private long recordBytes;
    private boolean limitsRecords = true;
    private long maxRecords = SLOW_RECORDS;
    private long records = SLOW_RECORDS;
    private long pacedRecords;
    private long pacedNanos;
    private boolean oversized;

    /** A lead of fewer units is free under any grant. */
    private long freeUnits;

    Credit(RoundRule rule, long maxSkewBytes, HeapBudget budget) {
        this.budget = budget;
        budget.addUsers(1);
        this.rule = rule;
        this.maxSkewBytes = maxSkewBytes;
        this.freeUnits = freeUnits();
    }

    /**
     * Packed records cost the Rank nothing to admit, so only their bytes count. Call this first.
     */
    void liftRecordLimit() {
        limitsRecords = false;
        maxRecords = Long.MAX_VALUE;
    }

    /** Tells how many records have passed by now. */
    void pace(long totalRecords, long nanos) {
        long elapsed = nanos - pacedNanos;
        if (pacedRecords > 0 && elapsed < PACE_NANOS) {
            return;
        }
        if (pacedRecords > 0 && limitsRecords) {
            long inAMoment = (totalRecords - pacedRecords) * MOMENT_NANOS / elapsed;
            maxRecords = Math.max(SLOW_RECORDS, Math.min(FAST_RECORDS, inAMoment));
            resize();
        }
        pacedRecords = totalRecords;
        pacedNanos = nanos;
    }

    /** Follows larger records at once and smaller ones slowly. */
    void observe(long bytes) {
        if (bytes != recordBytes) {
            recordBytes =
                    bytes > recordBytes ? bytes : recordBytes - (recordBytes - bytes + 15) / 16;
            resize();
        }
    }

    private void resize() {
        long room = budget.share() / CREDITS_UNDER_WAY;
        records =
                Math.max(
                        fitting(Math.min(BYTES, room), maxRecords),
                        fitting(Math.min(LARGE_BYTES, room), LARGE_RECORDS));
        oversized = 2 * recordBytes > room;
        freeUnits = freeUnits();
    }

    private long freeUnits() {
        long fit =
                rule.type() == RoundRule.Type.COUNT
                        ? Math.min(records, maxSkewBytes / Math.max(1, recordBytes))
                        : 0;
        return rule.waitsForAll() ? Math.max(2L * rule.count(), fit) : Long.MAX_VALUE;
    }

    private long fitting(long bytes, long atMost) {
        return Math.max(2, Math.min(atMost, bytes / Math.max(1, recordBytes)));
    }

    /** Tells whether the records are so large that the least credit is more than the share. */
    boolean isOversized() {
        return oversized;
    }

    /** Tells whether so many bytes that the Rank has not taken leave no room for more. */
    boolean isFilledBy(long untakenBytes) {
        return untakenBytes >= Math.max(Inlet.UNTOLD_BYTES, budget.share());
    }

    /** Returns how large an early fold may grow. */
    long foldBytes() {
        return Math.min(RecordFold.MAX_DIVISIBLE_BYTES, budget.share() / 3 * 2);
    }

    /**
     * Tells whether so many bytes of folds that the Rank has not taken leave no room for another.
     */
    boolean isFilledByFolds(long untakenBytes) {
        return untakenBytes >= Math.max(Inlet.UNTOLD_BYTES, budget.share() / 3);
    }

    /** Tells whether so many records beyond the credit are too many. */
    boolean isOverdrawn(long excessRecords) {
        return excessRecords >= records / 2;
    }

    boolean isFull(long totalRecords, ConductorMessage.Grant grant) {
        return totalRecords - grant.records() >= records;
    }

    ConductorMessage.Lead lead(long totalRecords, long totalUnits, ConductorMessage.Grant grant) {
        long ahead = totalUnits - grant.units();
        if (ahead < freeUnits) {
            return ConductorMessage.Lead.FREE;
        }
        double recordsAhead =
                totalUnits == totalRecords
                        ? ahead
                        : (double) ahead * (totalRecords + 1) / (totalUnits + 1);
        if (recordsAhead * recordBytes >= maxSkewBytes) {
            return ConductorMessage.Lead.CAPPED;
        }
        return ahead >= 2L * rule.count() * grant.factor()
                        && recordsAhead >= records * grant.factor()
                ? ConductorMessage.Lead.HELD
                : ConductorMessage.Lead.FREE;
    }

    @Override
    public void close() {
        budget.addUsers(-1);
    }
}
