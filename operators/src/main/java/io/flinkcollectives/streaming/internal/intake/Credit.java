package io.flinkcollectives.streaming.internal.intake;

import io.flinkcollectives.streaming.internal.handover.Inlet;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;

/** Turns a grant into a limit, by the size of this Intake's records and its share of the heap. */
final class Credit implements AutoCloseable {
    private static final long BYTES = 4 << 20;
    private static final long MAX_RECORDS = 32 << 10;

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
    private long maxRecords = MAX_RECORDS;
    private long records = MAX_RECORDS;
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
        maxRecords = Long.MAX_VALUE;
    }

    /** Follows larger records at once and smaller ones slowly. */
    void observe(long bytes) {
        if (bytes != recordBytes) {
            follow(bytes);
        }
    }

    private void follow(long bytes) {
        recordBytes = bytes > recordBytes ? bytes : recordBytes - (recordBytes - bytes + 15) / 16;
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
