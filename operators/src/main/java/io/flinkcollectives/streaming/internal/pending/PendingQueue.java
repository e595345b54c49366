package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.Concatenation;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.SerializedRecords;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.typeutils.base.array.LongPrimitiveArraySerializer;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/** Count, marker and end-of-input rounds, which fill one after another in one log. */
public final class PendingQueue<IN, E> extends PendingRounds<IN, E> {
    /** Consecutive closed rounds that look alike, so that tiny rounds cost nothing to describe. */
    private static final class EqualRounds {
        long rounds;
        long entries;
        long stamp;

        void set(long[] fields) {
            rounds = fields[0];
            entries = fields[1];
            stamp = fields[2];
        }

        long[] fields() {
            return new long[] {rounds, entries, stamp};
        }
    }

    private final RoundRule rule;
    private final long closesAt;
    private final OpenRound<IN, E> open;
    private final EqualRounds oldest = new EqualRounds();
    private final RecordLog<long[]> middle;
    private final EqualRounds newest = new EqualRounds();
    private long closed;
    private long due;
    private long taken;
    private boolean ended;

    public PendingQueue(RoundRule rule, OpenRound<IN, E> open, RecordStore store) {
        this.rule = rule;
        this.closesAt = rule.type() == RoundRule.Type.COUNT ? rule.count() : Long.MAX_VALUE;
        this.open = open;
        this.middle = store.newLog(LongPrimitiveArraySerializer.INSTANCE);
    }

    @Override
    public void add(IN record, long stamp, boolean marker) throws IOException {
        if (marker || open.records + 1 >= closesAt) {
            long latest = Math.max(open.stamp, stamp);
            noteClosed(1, open.closeWith(record, stamp), latest);
        } else {
            open.add(record, stamp);
        }
    }

    /** Logs the records at once where it can, and then only counts them off into rounds. */
    @Override
    public void addAll(RecordBatch batch, long eachBytes) throws Exception {
        if (!open.logAll(batch, eachBytes, closesAt == 1)) {
            batch.drainTo(this);
            return;
        }
        for (int from = 0, to; from < batch.size(); from = to) {
            int marker = batch.nextMarker(from);
            if (open.records == 0 && !batch.hasStamps() && marker - from >= closesAt) {
                long rounds = (marker - from) / closesAt;
                noteClosed(rounds, closesAt, RecordIterator.NO_STAMP);
                to = from + (int) (rounds * closesAt);
                continue;
            }
            to =
                    from
                            + (int)
                                    Math.min(
                                            closesAt - open.records,
                                            Math.min(marker + 1, batch.size()) - from);
            open.countLogged(to - from, batch.latestStamp(from, to));
            if (to > marker || open.records >= closesAt) {
                closeRound();
            }
        }
    }

    /** For the round at the end of the input. */
    @Override
    public void addSerialized(SerializedRecords records) throws IOException {
        open.addSerialized(records);
    }

    private void closeRound() throws IOException {
        long stamp = open.stamp;
        noteClosed(1, open.close(), stamp);
    }

    private void noteClosed(long rounds, long entries, long stamp) throws IOException {
        if (newest.rounds > 0 && (entries != newest.entries || stamp != newest.stamp)) {
            middle.add(newest.fields());
            newest.rounds = 0;
        }
        newest.rounds += rounds;
        newest.entries = entries;
        newest.stamp = stamp;
        closed += rounds;
    }

    @Override
    public void release(Cue.Run cue, Communicator everyone) throws IOException {
        makeDue(cue.rounds());
        if (cue.last()) {
            makeDue(everyone.allReduce(roundsLeft(), Ops.max()) - due);
            ended = true;
        }
    }

    /** Takes the one round of a subtask that meets no others, or null if it has been taken. */
    public @Nullable Round<E> takeAll(long number) throws IOException {
        makeDue(roundsLeft() - due);
        ended = true;
        return due == 0 ? null : take(number);
    }

    private long roundsLeft() {
        return closed
                + (open.records > 0 || (!ended && rule.type() == RoundRule.Type.END_OF_INPUT)
                        ? 1
                        : 0);
    }

    /** A rank that is short of due rounds brings what it has, and then nothing. */
    @Override
    public void makeDue(long rounds) throws IOException {
        due += rounds;
        while (closed < due) {
            closeRound();
        }
    }

    @Override
    public long dueRounds() {
        return due;
    }

    @Override
    public int batchSize(int limit) {
        long entries = open.log.size();
        long within = open.log.countWithin(batchBytes(open));
        long fit =
                within == entries
                        ? closed
                        : open.foldsToOne() ? within : (long) ((double) closed * within / entries);
        return (int) Math.min(Math.min(due, limit), Math.max(1, fit));
    }

    @Override
    public Round<E> take(long number) {
        EqualRounds run = firstRun();
        remove(run, 1);
        return new Round<>(number, open.log.take(run.entries), run.stamp, null);
    }

    @Override
    public List<Round<E>> take(long first, int count) throws IOException {
        if (count < 2 || !open.foldsToOne()) {
            return super.take(first, count);
        }
        List<@Nullable E> folds = new ArrayList<>(count);
        long[] stamps = new long[count];
        for (int from = 0, rounds; from < count; from += rounds) {
            EqualRounds run = firstRun();
            rounds = (int) Math.min(run.rounds, count - from);
            remove(run, rounds);
            Arrays.fill(stamps, from, from + rounds, run.stamp);
            if (run.entries == 0) {
                folds.addAll(Collections.nCopies(rounds, null));
            } else {
                open.log.take(rounds).addTo(folds);
            }
        }
        return new FoldedRounds<>(first, folds, stamps);
    }

    private EqualRounds firstRun() {
        if (oldest.rounds == 0 && middle.size() > 0) {
            oldest.set(middle.take(1).iterator().next());
        }
        return oldest.rounds > 0 ? oldest : newest;
    }

    private void remove(EqualRounds run, int rounds) {
        run.rounds -= rounds;
        closed -= rounds;
        due -= rounds;
        taken += rounds;
    }

    @Override
    public void forgetTaken() {
        open.log.forgetTaken();
        middle.forgetTaken();
    }

    @Override
    public long waitingRounds() {
        return closed - due;
    }

    @Override
    public long openRecords() {
        return open.records;
    }

    @Override
    public long earliestStamp() {
        return open.log.earliestStamp();
    }

    @Override
    public long mark() {
        return taken + closed + (open.records > 0 ? 1 : 0);
    }

    @Override
    public boolean hasRun(long mark) {
        return taken >= mark;
    }

    @Override
    public long bytes() {
        return open.log.bytes();
    }

    @Override
    public Position position() {
        return new Position(due, ended, Long.MIN_VALUE);
    }

    @Override
    public void restore(Position position) {
        due = position.due();
        ended = position.ended();
    }

    @Override
    public void restoreEntry(E entry, @Nullable TimeWindow window, long stamp, boolean closes)
            throws IOException {
        open.restore(entry, stamp);
        open.count(1, stamp);
        if (closes || open.records >= closesAt) {
            closeRound();
        }
    }

    @Override
    public void write(Segment.SegmentWriter<E> out) throws IOException {
        Iterator<long[]> runs =
                new Concatenation<>(
                        List.of(List.of(oldest.fields()), middle.peek(), List.of(newest.fields())));
        for (EqualRounds run = new EqualRounds(); runs.hasNext(); ) {
            run.set(runs.next());
            out.segment(
                    new Segment(Segment.Phase.CLOSED, null, run.rounds, run.entries, 0, run.stamp));
        }
        out.segment(
                new Segment(Segment.Phase.OPEN, null, 1, open.entries(), open.records, open.stamp));
        out.entries(open.log.peek());
        out.entries(open.heldFold());
    }

    @Override
    @SuppressWarnings("unchecked")
    public void restore(Segment segment, RecordIterator<E> entries) throws IOException {
        // Unfolded records are counted off again, so that rounds are full at any parallelism.
        boolean recounts =
                rule.type() == RoundRule.Type.COUNT
                        && !open.folds()
                        && due == 0
                        && segment.entries() > 0;
        boolean whole = segment.phase() == Segment.Phase.CLOSED && !recounts;
        for (long round = 0; round < segment.rounds(); round++) {
            if (open.records > 0
                    && (whole || (!recounts && open.records + segment.records() > closesAt))) {
                closeRound();
            }
            for (long i = 0; i < segment.entries(); i++) {
                open.restore(entries.next(), entries.stamp());
                open.count(recounts ? 1 : 0, segment.stamp());
                if (open.records >= closesAt) {
                    closeRound();
                }
            }
            if (!recounts) {
                open.count(segment.records(), segment.stamp());
            }
            if (whole || open.records >= closesAt) {
                closeRound();
            }
        }
    }
}
