package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/** The records that wait for their rounds. Rounds become due on all ranks together. */
public abstract class PendingRounds<IN, E> implements RecordBatch.RecordSink<IN> {
    private static final long BATCH_BYTES = 4 << 20;

    /**
     * How far the rounds have come, which is equal on all ranks.
     *
     * @param due how many count or marker rounds are due
     * @param ended whether the round at the end of the input has been due
     * @param closedUpTo event-time windows that end by this time take no more records
     * @param dueUpTo windows that end by this time are due, even where event time begins afresh
     * @param ranUpTo the end of the latest window that has run
     */
    public record Position(long due, boolean ended, long closedUpTo, long dueUpTo, long ranUpTo) {
        public static final Position START = new Position(0, false, Long.MIN_VALUE);

        public Position(long due, boolean ended, long closedUpTo) {
            this(due, ended, closedUpTo, Long.MIN_VALUE, Long.MIN_VALUE);
        }

        public static Position read(DataInputView in) throws IOException {
            return new Position(
                    in.readLong(), in.readBoolean(), in.readLong(), in.readLong(), in.readLong());
        }

        public void write(DataOutputView out) throws IOException {
            out.writeLong(due);
            out.writeBoolean(ended);
            out.writeLong(closedUpTo);
            out.writeLong(dueUpTo);
            out.writeLong(ranUpTo);
        }

        /**
         * Returns where a restore begins.
         *
         * @param recut whether count or marker rounds are cut anew, so that none is due yet
         * @param failover whether it is the same job, in which event time goes on
         */
        public Position restored(boolean recut, boolean failover) {
            return new Position(
                    recut ? 0 : due,
                    ended,
                    failover ? closedUpTo : Long.MIN_VALUE,
                    dueUpTo,
                    ranUpTo);
        }
    }

    PendingRounds() {}

    /** Returns how much a batch of rounds may bring onto the heap, where its results join it. */
    static long batchBytes(OpenRound<?, ?> round) {
        return Math.max(1, Math.min(BATCH_BYTES, round.log.store().share() / 2));
    }

    /** Tells the Conductor's time, before the records that it admits at that time. */
    public void tick(long clock) {}

    /** Tells the watermark, after the records that came before it. */
    public void watermark(long watermark) {}

    /** Makes the rounds due that the cue asks for. All ranks call this together. */
    public abstract void release(Cue.Run cue, Communicator everyone) throws IOException;

    public abstract long dueRounds();

    /** Returns how many due rounds fit one batch: at least one, unless the limit is 0. */
    public abstract int batchSize(int limit);

    /** Takes the next due round, whose records can be read until {@link #forgetTaken}. */
    public abstract Round<E> take(long number) throws IOException;

    /** Takes so many due rounds, in a list whose elements may be replaced. */
    public List<Round<E>> take(long first, int count) throws IOException {
        List<Round<E>> rounds = new ArrayList<>(count);
        while (rounds.size() < count) {
            rounds.add(take(first + rounds.size()));
        }
        return rounds;
    }

    public abstract void forgetTaken();

    /** Returns how many rounds or windows have records here and are not due. */
    public abstract long waitingRounds();

    /** Returns how many records the count or marker round that is still filling has. */
    public long openRecords() {
        return 0;
    }

    /** Returns the end of the first window that is not due. */
    public long nextWindowEnd() {
        return Long.MAX_VALUE;
    }

    /** Returns the last millisecond of the first window that is due. */
    public long nextDueStamp() {
        return Long.MAX_VALUE;
    }

    /** Returns the earliest timestamp of a stored record, or the greatest long. */
    public abstract long earliestStamp();

    /** Returns a mark, which {@link #hasRun} once all records that are here now have left. */
    public abstract long mark();

    public abstract boolean hasRun(long mark);

    public abstract long bytes();

    public abstract Position position();

    public abstract void write(Segment.SegmentWriter<E> out) throws IOException;

    /** Begins a restore, which goes on with its segments. */
    public abstract void restore(Position position);

    public abstract void restore(Segment segment, RecordIterator<E> entries) throws IOException;

    /** Restores an entry that has come from another rank's rounds, and may close its round. */
    public abstract void restoreEntry(
            E entry, @Nullable TimeWindow window, long stamp, boolean closes) throws IOException;

    /** Makes so many more count or marker rounds due, whatever this rank has for them. */
    public void makeDue(long rounds) throws IOException {}
}
