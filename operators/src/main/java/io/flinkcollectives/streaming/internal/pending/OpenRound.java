package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The records of a round that is still filling. */
public final class OpenRound<IN, E> {
    final RecordLog<E> log;
    private final @Nullable RecordFold<IN, E> folder;
    private final boolean drops;

    /** How many records have come, folded or not. */
    long records;

    long stamp = RecordBatch.NO_STAMP;
    private @Nullable E folded;
    private long logged;

    /** Makes a bucket that appends to the log, unless it {@code drops} new records. */
    public OpenRound(RecordLog<E> log, @Nullable RecordFold<IN, E> folder, boolean drops) {
        this.log = log;
        this.folder = folder;
        this.drops = drops;
    }

    OpenRound<IN, E> sibling() {
        return new OpenRound<>(log.sibling(), folder, drops);
    }

    boolean folds() {
        return folder != null;
    }

    @SuppressWarnings("unchecked")
    void add(IN record, long timestamp) throws IOException {
        count(1, timestamp);
        if (drops) {
            return;
        }
        if (folder == null) {
            restore((E) record);
        } else {
            folded = folder.add(folded, record);
        }
    }

    void count(long more, long timestamp) {
        records += more;
        stamp = Math.max(stamp, timestamp);
    }

    void restore(E entry) throws IOException {
        if (folder == null) {
            log.add(entry);
            logged++;
        } else {
            folded = folder.merge(folded, entry);
        }
    }

    /** Returns the entries, given an iterator over the log that has reached this bucket's. */
    Records<E> entries(Iterator<E> logRest) {
        return folded == null ? Records.of(logged, () -> logRest) : Records.of(List.of(folded));
    }

    /** Leaves all entries at the end of the log, returns their number, and starts anew. */
    long close() throws IOException {
        long entries = logged;
        if (folded != null) {
            log.add(folded);
            entries++;
        }
        folded = null;
        logged = 0;
        records = 0;
        stamp = RecordBatch.NO_STAMP;
        return entries;
    }
}
