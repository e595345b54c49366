package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The records of a round that is still filling. */
public final class OpenRound<IN, E> {
    /** Spilling a smaller fold would free no more than its description takes. */
    private static final long SMALL_FOLD_BYTES = 256;

    /** Measuring a fold may cost a look at so many objects for each record that went into it. */
    private static final long EFFORT_FOR_EACH_RECORD = 16;

    final RecordLog<E> log;
    private final @Nullable RecordFold<IN, E> recordFold;
    private final boolean drops;

    /** How many records have come, folded or not. */
    long records;

    long stamp = RecordBatch.NO_STAMP;
    private @Nullable E folded;

    /** How many entries are in the log. If records are folded, it is a fold that was spilled. */
    private long logged;

    private long foldBytes;
    private long measureAtRecords;

    /** Makes a round that appends to the log, unless it {@code drops} new records. */
    public OpenRound(RecordLog<E> log, @Nullable RecordFold<IN, E> recordFold, boolean drops) {
        this.log = log;
        this.recordFold = recordFold;
        this.drops = drops;
    }

    OpenRound<IN, E> sibling() {
        return new OpenRound<>(log.sibling(), recordFold, drops);
    }

    boolean folds() {
        return recordFold != null;
    }

    @SuppressWarnings("unchecked")
    void add(IN record, long timestamp) throws IOException {
        count(1, timestamp);
        if (drops) {
            return;
        }
        if (recordFold == null) {
            restore((E) record, timestamp);
        } else {
            folded = recordFold.add(folded == null ? takeSpilledFold() : folded, record);
        }
    }

    /** Counts the fold in the budget while other rounds get the records, or spills it. */
    void setAside() throws IOException {
        E fold = folded;
        if (fold == null || records < measureAtRecords) {
            return;
        }
        long bytes = log.estimator().sizeOf(fold);
        measureAtRecords = records + log.estimator().effort() / EFFORT_FOR_EACH_RECORD;
        if (!countFold(bytes) && bytes > SMALL_FOLD_BYTES) {
            forgetFold();
            log.add(fold);
            log.seal();
            logged = 1;
        }
    }

    private boolean countFold(long bytes) {
        long growth = bytes - foldBytes;
        foldBytes = bytes;
        return growth == 0 || log.store().grow(growth);
    }

    private void forgetFold() {
        folded = null;
        measureAtRecords = 0;
        countFold(0);
    }

    private @Nullable E takeSpilledFold() {
        if (logged == 0) {
            return null;
        }
        logged = 0;
        E fold = log.take(1).iterator().next();
        log.forgetTaken();
        return fold;
    }

    /** Returns about how much heap the entries of a round with a log of its own would take. */
    long bytes() {
        return log.bytes() + foldBytes;
    }

    void count(long more, long timestamp) {
        records += more;
        stamp = Math.max(stamp, timestamp);
    }

    void restore(E entry, long timestamp) throws IOException {
        if (recordFold == null) {
            log.add(entry, timestamp);
            logged++;
        } else {
            folded = recordFold.merge(folded == null ? takeSpilledFold() : folded, entry);
        }
    }

    /** Returns how many entries it has: the last ones of its log, and {@link #heldFold}. */
    long entries() {
        return logged + (folded == null ? 0 : 1);
    }

    /** Returns the fold that is not in the log, if there is one. */
    Records<E> heldFold() {
        return Records.of(folded == null ? List.of() : List.of(folded));
    }

    /** Leaves all entries at the end of the log, returns their number, and starts anew. */
    long close() throws IOException {
        long entries = logged;
        if (folded != null) {
            log.add(folded);
            entries++;
        }
        forgetFold();
        logged = 0;
        records = 0;
        stamp = RecordBatch.NO_STAMP;
        return entries;
    }
}
