package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.OutputTag;

/** Emits to a Flink output. */
public final class StampingEmitter<R> implements Emitter<R> {
    private static final int USES = 256;

    private final Output<StreamRecord<R>> output;
    private int uses;

    private StreamRecord<R> reused = blank();

    private long stamp = RecordIterator.NO_STAMP;

    public StampingEmitter(Output<StreamRecord<R>> output) {
        this.output = output;
    }

    @Override
    public void stamp(long timestamp) {
        stamp = timestamp;
    }

    @SuppressWarnings("NullAway")
    private static <R> StreamRecord<R> blank() {
        return new StreamRecord<>(null);
    }

    @Override
    @SuppressWarnings("NullAway")
    public void collect(R result) {
        if (++uses % USES == 0) {
            // With G1, each store into a long-lived object would cost a memory fence.
            reused = blank();
        }
        output.collect(stamped(reused.replace(result)));
        // A large result must be garbage before the next is read.
        reused.replace(null);
    }

    @Override
    public <X> void output(OutputTag<X> tag, X value) {
        output.collect(tag, stamped(new StreamRecord<>(value)));
    }

    private <X> StreamRecord<X> stamped(StreamRecord<X> record) {
        if (stamp == RecordIterator.NO_STAMP) {
            record.eraseTimestamp();
        } else {
            record.setTimestamp(stamp);
        }
        return record;
    }
}
