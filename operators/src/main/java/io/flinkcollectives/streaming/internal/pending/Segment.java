package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * In a checkpoint, the head of {@code rounds} equal rounds of {@code entries} entries each.
 *
 * @param records how many records went into an open round
 */
public record Segment(
        Phase phase,
        @Nullable TimeWindow window,
        long rounds,
        long entries,
        long records,
        long stamp) {
    /** The state of a segment's rounds. A closed window is due. The codes are in checkpoints. */
    public enum Phase {
        OPEN('O'),
        CLOSED('C'),
        LOOPING('L');

        public final char code;

        Phase(char code) {
            this.code = code;
        }
    }

    /** Takes segments, and reads as many entries as each has. */
    @FunctionalInterface
    public interface SegmentSink<E> {
        void accept(Segment segment, RecordIterator<E> entries) throws IOException;
    }

    /** Takes segments, and apart from them their entries, in the same order. */
    public interface SegmentWriter<E> {
        void segment(Segment segment) throws IOException;

        void entries(Records<E> entries) throws IOException;
    }

    /** Tells whether any record is in its rounds, or was and has been dropped. */
    public boolean hasRecords() {
        return rounds > 0 && (phase == Phase.CLOSED || entries > 0 || records > 0);
    }
}
