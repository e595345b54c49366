package io.flinkcollectives.streaming.internal.pending;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.storage.Measured;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.Records;
import io.flinkcollectives.streaming.internal.storage.SerializedRecords;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The records of a round that is still filling. */
public final class OpenRound<IN, E> {
    /** Spilling a smaller fold would free no more than its description takes. */
    private static final long SMALL_FOLD_BYTES = 256;

    /** Measuring a fold may cost a look at so many objects for each record that went into it. */
    private static final long EFFORT_FOR_EACH_RECORD = 16;

    /**
     * A divisible fold may reach this size even if the budget is used up, or it would fold nothing.
     */
    private static final long LEAST_DIVIDED_BYTES = 64 << 10;

    final RecordLog<E> log;
    private final @Nullable RecordFold<IN, E> recordFold;
    private final boolean divisible;
    private final boolean drops;

    /** How many records have come, folded or not. */
    long records;

    long stamp = RecordIterator.NO_STAMP;
    private @Nullable E folded;

    /** The fold's entries, until it changes: divided again, it might give another number. */
    private @Nullable List<E> heldEntries;

    /**
     * How many entries are in the log: records, parts of a divisible fold, or a fold that spilled.
     */
    private long logged;

    private long foldBytes;
    private long measureAtRecords;

    /** Makes a round that appends to the log, unless it {@code drops} new records. */
    public OpenRound(RecordLog<E> log, @Nullable RecordFold<IN, E> recordFold, boolean drops) {
        this.log = log;
        this.recordFold = recordFold;
        this.divisible = recordFold != null && recordFold.isDivisible();
        this.drops = drops;
    }

    OpenRound<IN, E> sibling() {
        return new OpenRound<>(log.sibling(), recordFold, drops);
    }

    boolean folds() {
        return recordFold != null;
    }

    boolean onlyReadsRestoredFolds() {
        return recordFold != null && recordFold.onlyReadsRightFolds();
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
            hold(recordFold.add(folded == null ? takeSpilledFold() : folded, record));
        }
    }

    /** Adds the round's last record, and then does as {@link #close}. */
    long closeWith(IN record, long timestamp) throws IOException {
        if (recordFold == null || divisible || drops || folded != null || logged > 0) {
            add(record, timestamp);
            return close();
        }
        // A lone record's fold goes straight to the log: with G1, holding it would cost memory
        // fences.
        E fold = recordFold.add(null, record);
        if (fold != null) {
            log.add(fold);
            logged++;
        }
        return close();
    }

    /**
     * Logs all the records if they are entries as they stand, and tells whether they are. The
     * caller then says with {@link #countLogged} how many are this round's.
     *
     * @param lone whether each record is a round
     */
    boolean logAll(RecordBatch batch, long eachBytes, boolean lone) throws IOException {
        boolean entries =
                recordFold == null
                        || (lone
                                && records == 0
                                && recordFold.startsWithRecord()
                                && !batch.hasNull());
        if (!entries || drops || eachBytes == 0) {
            return false;
        }
        batch.appendTo(log, recordFold == null, eachBytes);
        return true;
    }

    void countLogged(long more, long timestamp) {
        count(more, timestamp);
        logged += more;
    }

    /** Tells whether a round has one entry at most. */
    boolean foldsToOne() {
        return recordFold != null && !divisible;
    }

    /** For a round that neither folds nor drops. */
    void addSerialized(SerializedRecords more) throws IOException {
        log.addSerialized(more);
        countLogged(more.count(), more.latestStamp());
    }

    private void hold(@Nullable E fold) throws IOException {
        // Most folds change in place, and with G1 the store would cost a memory fence.
        if (fold != folded) {
            folded = fold;
        }
        if (heldEntries != null) {
            heldEntries = null;
        }
        if (divisible && fold != null) {
            long bytes = ((Measured) fold).heapBytes();
            if ((!countFold(bytes) && bytes > LEAST_DIVIDED_BYTES)
                    || bytes > RecordFold.MAX_DIVISIBLE_BYTES) {
                logFold();
            }
        }
    }

    private void logFold() throws IOException {
        Records<E> entries = heldFold();
        forgetFold();
        for (E entry : entries) {
            log.add(entry);
        }
        logged += entries.size();
    }

    /** Counts the fold in the budget while other rounds get the records, or spills it. */
    void setAside() throws IOException {
        E fold = folded;
        if (fold == null || records < measureAtRecords) {
            return;
        }
        long bytes = log.estimator().sizeOf(fold);
        measureAtRecords = records + log.estimator().effort() / EFFORT_FOR_EACH_RECORD;
        // A divisible fold has been counted as it grew.
        boolean fits = divisible ? log.store().grow(0) : countFold(bytes);
        if (!fits && bytes > SMALL_FOLD_BYTES) {
            logFold();
            log.seal();
        }
    }

    private boolean countFold(long bytes) {
        long growth = bytes - foldBytes;
        foldBytes = bytes;
        return growth == 0 || log.store().grow(growth);
    }

    private void forgetFold() {
        folded = null;
        heldEntries = null;
        measureAtRecords = 0;
        countFold(0);
    }

    private @Nullable E takeSpilledFold() {
        if (logged == 0 || divisible) {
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
            hold(recordFold.merge(folded == null ? takeSpilledFold() : folded, entry));
        }
    }

    /** Returns how many entries it has: the last ones of its log, and {@link #heldFold}. */
    long entries() {
        return logged + heldFold().size();
    }

    /** Returns the entries of the fold that is not in the log, if there is one. */
    Records<E> heldFold() {
        if (heldEntries == null) {
            heldEntries = folded == null ? List.of() : requireNonNull(recordFold).divide(folded);
        }
        return Records.of(heldEntries);
    }

    /** Leaves all entries at the end of the log, returns their number, and starts anew. */
    long close() throws IOException {
        if (folded != null) {
            logFold();
        }
        long entries = logged;
        logged = 0;
        records = 0;
        stamp = RecordIterator.NO_STAMP;
        return entries;
    }
}
