package io.flinkcollectives.streaming.internal.handover;

import io.flinkcollectives.spi.MessageChannel;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** Passes an Intake's records to its Rank: by reference within a JVM, else serialized. */
public final class Outlet<T> {
    private static final int PIECE_BYTES = 256 << 10;

    private final MessageChannel<HandOverMessage> rank;
    private final TypeSerializer<T> serializer;
    private final boolean byReference;
    private final UnaryOperator<T> own;
    private final DataOutputSerializer bytes = new DataOutputSerializer(64);
    private long batchBytes;
    private long sentBytes;
    private RecordBatch delivery = new RecordBatch(1);

    /** Makes a hand-over that calls {@code own} for a record that it passes by reference. */
    public Outlet(
            MessageChannel<HandOverMessage> rank,
            TypeSerializer<T> serializer,
            boolean byReference,
            UnaryOperator<T> own) {
        this.rank = rank;
        this.serializer = serializer;
        this.byReference = byReference;
        this.own = own;
    }

    public void add(T value, long stamp, boolean marker, long estimatedBytes) throws IOException {
        if (byReference) {
            batchBytes += estimatedBytes;
            delivery.add(own.apply(value), stamp, marker);
        } else {
            RecordBatch.write(value, stamp, marker, serializer, bytes);
            if (bytes.length() >= PIECE_BYTES) {
                flush();
            }
        }
    }

    public void flush() {
        if (delivery.size() > 0) {
            RecordBatch full = delivery;
            delivery = new RecordBatch(full.size());
            rank.send(new HandOverMessage.Objects(full, batchBytes));
            sentBytes += batchBytes;
            batchBytes = 0;
        }
        for (int from = 0, to; from < bytes.length(); from = to) {
            to = from + Math.min(PIECE_BYTES, bytes.length() - from);
            rank.send(
                    new HandOverMessage.Bytes(
                            Arrays.copyOfRange(bytes.getSharedBuffer(), from, to),
                            to == bytes.length()));
        }
        sentBytes += bytes.length();
        bytes.clear();
    }

    /** Returns how many bytes have gone since the last call. */
    public long takeByteCount() {
        long count = sentBytes;
        sentBytes = 0;
        return count;
    }

    public void end() {
        rank.send(new HandOverMessage.End());
    }
}
