package io.flinkcollectives.streaming.internal.handover;

import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.SerializedRecords;
import java.io.IOException;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/** Records on their way from an Intake to its Rank, each with its timestamp and marker flag. */
public final class RecordBatch {

    /** Takes records. */
    @FunctionalInterface
    public interface RecordSink<T> {
        void add(T value, long stamp, boolean marker) throws Exception;

        /**
         * Takes records that each need about so much heap, or with 0 of which that is not known.
         */
        default void addAll(RecordBatch batch, long eachBytes) throws Exception {
            batch.drainTo(this);
        }

        /** Tells that the next records came after this watermark of the whole input. */
        default void follow(long watermark) {}

        /** Only a Rank that has asked for packed records gets these. */
        default void addSerialized(SerializedRecords records) throws IOException {
            throw new UnsupportedOperationException();
        }
    }

    private Object[] values;
    private long @Nullable [] stamps;
    private final BitSet markers = new BitSet(0);
    private int size;
    private boolean hasNull;

    public RecordBatch(int capacity) {
        values = new Object[Math.max(1, capacity)];
    }

    public void add(Object value, long stamp, boolean marker) {
        if (size == values.length) {
            values = Arrays.copyOf(values, 2 * size);
            stamps = stamps == null ? null : Arrays.copyOf(stamps, 2 * size);
        }
        if (stamps == null && stamp != RecordIterator.NO_STAMP) {
            stamps = new long[values.length];
            Arrays.fill(stamps, 0, size, RecordIterator.NO_STAMP);
        }
        if (stamps != null) {
            stamps[size] = stamp;
        }
        if (marker) {
            markers.set(size);
        }
        hasNull |= value == null;
        values[size++] = value;
    }

    public int size() {
        return size;
    }

    public boolean hasNull() {
        return hasNull;
    }

    public boolean hasStamps() {
        return stamps != null;
    }

    /** Returns the latest timestamp of a range of the records. */
    public long latestStamp(int from, int to) {
        long latest = RecordIterator.NO_STAMP;
        for (int i = from; stamps != null && i < to; i++) {
            latest = Math.max(latest, stamps[i]);
        }
        return latest;
    }

    /** Returns the index of the first marker from this one on, or the size. */
    public int nextMarker(int from) {
        int index = markers.nextSetBit(from);
        return index < 0 ? size : index;
    }

    public void appendTo(RecordLog<?> log, boolean withStamps, long eachBytes) throws IOException {
        log.addAll(values, withStamps ? stamps : null, size, eachBytes);
    }

    @SuppressWarnings("unchecked")
    public <T> void drainTo(RecordSink<T> sink) throws Exception {
        for (int i = 0; i < size; i++) {
            sink.add(
                    (T) values[i],
                    stamps == null ? RecordIterator.NO_STAMP : stamps[i],
                    markers.get(i));
        }
    }
}
