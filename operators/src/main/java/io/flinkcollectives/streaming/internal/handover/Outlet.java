package io.flinkcollectives.streaming.internal.handover;

import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.PieceOutput;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.typeutils.TypeSerializer;

/** Passes an Intake's records to its Rank: by reference within a JVM, else serialized. */
public final class Outlet<T> {
    private static final int PIECE_BYTES = 256 << 10;

    /** G1 would put a huge array among the old objects, where each store costs a memory fence. */
    private static final int BATCH_RECORDS = 8 << 10;

    private final MessageChannel<HandOverMessage> rank;
    private final TypeSerializer<T> serializer;
    private final boolean byReference;
    private final UnaryOperator<T> own;
    private final PieceOutput bytes =
            new PieceOutput(PIECE_BYTES, (piece, length) -> send(piece, length, false));
    private long batchBytes;
    private long largestBytes;
    private long sentBytes;
    private long countedBytes;
    private boolean withinRecords;
    private RecordBatch delivery = new RecordBatch(1);
    private final boolean packs;
    private long passed = Long.MIN_VALUE;
    private int packed;
    private long earliestStamp = Long.MAX_VALUE;
    private long latestStamp = RecordIterator.NO_STAMP;

    /** Makes a hand-over that calls {@code own} for a record that it passes by reference. */
    public Outlet(
            MessageChannel<HandOverMessage> rank,
            TypeSerializer<T> serializer,
            HandOverMessage.Attach attach,
            UnaryOperator<T> own) {
        this.rank = rank;
        this.serializer = serializer;
        this.packs = attach.form() == HandOverMessage.Form.PACKED;
        this.byReference = attach.byReference() && !packs;
        this.own = own;
    }

    public void add(T value, long stamp, boolean marker, long estimatedBytes) throws IOException {
        if (byReference) {
            batchBytes += estimatedBytes;
            largestBytes = Math.max(largestBytes, estimatedBytes);
            delivery.add(own.apply(value), stamp, marker);
            if (delivery.size() == BATCH_RECORDS) {
                flush();
            }
        } else {
            Nullables.write(value, stamp, marker, serializer, bytes);
            packed++;
            if (stamp != RecordIterator.NO_STAMP) {
                earliestStamp = Math.min(earliestStamp, stamp);
                latestStamp = Math.max(latestStamp, stamp);
            }
            if (withinRecords || bytes.length() >= PIECE_BYTES / 2) {
                flush();
            }
        }
    }

    /** Makes the next records late if their windows have ended by this watermark. */
    public void follow(long watermark) {
        if (watermark > passed) {
            passed = watermark;
            flush();
            rank.send(new HandOverMessage.Passed(watermark));
        }
    }

    public void flush() {
        if (delivery.size() > 0) {
            RecordBatch full = delivery;
            delivery = new RecordBatch(full.size());
            rank.send(new HandOverMessage.Objects(full, batchBytes, largestBytes));
            largestBytes = 0;
            sentBytes += batchBytes;
            batchBytes = 0;
        }
        if (bytes.length() > 0 && packs) {
            rank.send(
                    new HandOverMessage.Packed(
                            bytes.getCopyOfBuffer(), packed, earliestStamp, latestStamp));
            sentBytes += bytes.length();
        } else if (bytes.length() > 0) {
            send(bytes.getSharedBuffer(), bytes.length(), true);
        }
        bytes.clear();
        packed = 0;
        earliestStamp = Long.MAX_VALUE;
        latestStamp = RecordIterator.NO_STAMP;
    }

    private void send(byte[] piece, int length, boolean last) {
        rank.send(new HandOverMessage.Bytes(Arrays.copyOf(piece, length), last));
        sentBytes += length;
        withinRecords = !last;
    }

    /** Tells whether packed records should wait for more, so that they fill a page. */
    public boolean isPacking() {
        return packs && packed > 0;
    }

    /** Returns how many bytes have been added, which {@link HandOverMessage.Taken} follows. */
    public long addedBytes() {
        return sentBytes + batchBytes + bytes.length();
    }

    /** Returns how many bytes have gone since the last call. */
    public long takeByteCount() {
        long count = sentBytes - countedBytes;
        countedBytes = sentBytes;
        return count;
    }

    public void end() {
        rank.send(new HandOverMessage.End());
    }
}
