package io.flinkcollectives.streaming.internal.intake;

import io.flinkcollectives.streaming.internal.handover.Outlet;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.storage.Measured;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.io.IOException;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Folds the records of a whole input on the Intake's thread. The fold goes to the Rank before each
 * barrier and at the end, so the Intake still has no state; and whenever it has outgrown its room.
 */
final class EarlyFold<T, E> {
    private final RecordFold<T, E> recordFold;
    private final UnaryOperator<T> own;
    final Outlet<E> toRank;
    private final boolean divisible;
    private final boolean borrows;
    private @Nullable E folded;
    private long stamp = RecordIterator.NO_STAMP;
    private boolean hasRecords;

    /**
     * Makes a fold that calls {@code own} for a record that it may keep or change, unless records
     * are {@code immutable}.
     */
    EarlyFold(
            RecordFold<T, E> recordFold,
            boolean immutable,
            UnaryOperator<T> own,
            Outlet<E> toRank) {
        this.recordFold = recordFold;
        this.own = own;
        this.divisible = recordFold.isDivisible();
        this.borrows = immutable || recordFold.onlyReadsLaterRecords();
        this.toRank = toRank;
    }

    void add(T record, long timestamp) {
        E before = folded;
        E next = recordFold.add(before, borrows && before != null ? record : own.apply(record));
        // Most folds change in place, and with G1 the store would cost a memory fence.
        if (next != before || before == null) {
            folded = next;
            hasRecords = true;
        }
        if (timestamp > stamp) {
            stamp = timestamp;
        }
    }

    boolean hasOutgrown(Credit credit) {
        return divisible && folded != null && ((Measured) folded).heapBytes() > credit.foldBytes();
    }

    /** Gives the fold away, and returns as how many records. */
    @SuppressWarnings("NullAway") // The fold of null records is null, and still has their stamp.
    int handOver() throws IOException {
        if (!hasRecords) {
            return 0;
        }
        List<E> entries = divisible ? recordFold.divide(folded) : Collections.singletonList(folded);
        folded = null;
        hasRecords = false;
        for (E entry : entries) {
            toRank.add(entry, stamp, false, divisible ? ((Measured) entry).heapBytes() : 0);
        }
        toRank.flush();
        return entries.size();
    }
}
