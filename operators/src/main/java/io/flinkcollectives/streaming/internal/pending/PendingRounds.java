package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import java.io.IOException;
import java.util.Iterator;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;

/** The records that wait for their rounds. Rounds become due on all ranks together. */
public abstract class PendingRounds<IN, E> implements RecordBatch.Sink<IN> {
    /** How much a batch of rounds may bring onto the heap. */
    static final long BATCH_BYTES = 4 << 20;

    PendingRounds() {}

    /** Tells the Conductor's time, before the records that it admits at that time. */
    public void tick(long clock) {}

    /** Makes the rounds due that the cue asks for. All ranks call this together. */
    public abstract void release(Cue.Run cue, Communicator everyone) throws IOException;

    /** Returns how many due rounds fit one batch: at most {@code limit}, and 0 only if none is. */
    public abstract int batchSize(int limit);

    /** Takes the next due round, whose records can be read until {@link #forgetTaken}. */
    public abstract Round<E> take(long number) throws IOException;

    public abstract void forgetTaken();

    /** Returns how many rounds or windows have records here and are not due. */
    public abstract long waitingRounds();

    /** Returns how many records the count or marker round that is still filling has. */
    public long openRecords() {
        return 0;
    }

    public abstract long bytes();

    /** Writes what is equal on all ranks. */
    public abstract void writeProgress(DataOutputView out) throws IOException;

    public abstract void readProgress(DataInputView in) throws IOException;

    public abstract void write(Segment.Sink<E> out) throws IOException;

    public abstract void restore(Segment segment, Iterator<E> entries) throws IOException;

    /** Called when all segments have been restored. */
    public void restored() throws IOException {}
}
