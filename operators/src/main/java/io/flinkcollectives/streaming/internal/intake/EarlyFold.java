package io.flinkcollectives.streaming.internal.intake;

import io.flinkcollectives.streaming.internal.handover.Outlet;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import java.io.IOException;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Folds the records of a whole input on the Intake's thread. The fold goes to the Rank before each
 * barrier and at the end, so the Intake still has no state.
 */
final class EarlyFold<T, E> {
    private final RecordFold<T, E> recordFold;
    private final UnaryOperator<T> own;
    private final Outlet<E> toRank;
    private @Nullable E folded;
    private long stamp = RecordBatch.NO_STAMP;
    private boolean hasRecords;

    /** Makes a fold that calls {@code own} for a record that it may keep or change. */
    EarlyFold(RecordFold<T, E> recordFold, UnaryOperator<T> own, Outlet<E> toRank) {
        this.recordFold = recordFold;
        this.own = own;
        this.toRank = toRank;
    }

    void add(T record, long timestamp) {
        boolean borrows = folded != null && recordFold.onlyReadsLaterRecords();
        E next = recordFold.add(folded, borrows ? record : own.apply(record));
        // Most folds change in place, and with G1 the store would cost a memory fence.
        if (next != folded) {
            folded = next;
        }
        stamp = Math.max(stamp, timestamp);
        hasRecords = true;
    }

    /** Gives the fold away as one record, and tells whether there was any. */
    @SuppressWarnings("NullAway") // The fold of null records is null, and still has their stamp.
    boolean handOver() throws IOException {
        if (!hasRecords) {
            return false;
        }
        toRank.add(folded, stamp, false, 0);
        toRank.flush();
        folded = null;
        hasRecords = false;
        return true;
    }
}
