package io.flinkcollectives.streaming.internal.exchange;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.TaggedValues;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.SpillFiles;
import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Passes records that are too large for a call from disk to disk, in pieces. The first piece is a
 * record's length, and all are tagged with its round.
 */
final class LargeRecords {
    private record Outgoing(Extent extent, int round, int slot) {}

    private static final class Incoming {
        final Extent extent;
        int filled;

        Incoming(Extent extent) {
            this.extent = extent;
        }
    }

    private final SpillFiles files;
    private final Map<Integer, Incoming> incoming = new HashMap<>();
    private @Nullable Outgoing outgoing;
    private int sent;

    LargeRecords(SpillFiles files) {
        this.files = files;
    }

    <T> void send(T record, long stamp, TypeSerializer<T> serializer, int round, int slot)
            throws IOException {
        outgoing =
                new Outgoing(
                        files.append(out -> Nullables.write(record, stamp, serializer, out)),
                        round,
                        slot);
        sent = 0;
    }

    boolean isSending() {
        return outgoing != null;
    }

    List<TaggedValues<byte[]>> nextPiece(int slots, int maxBytes) throws IOException {
        List<TaggedValues<byte[]>> parcels =
                Stream.generate(TaggedValues<byte[]>::new).limit(slots).toList();
        if (isSending()) {
            Outgoing record = requireNonNull(outgoing);
            TaggedValues<byte[]> parcel = parcels.get(record.slot);
            int length = record.extent.length();
            if (sent == 0) {
                parcel.add(record.round, ByteBuffer.allocate(Integer.BYTES).putInt(length).array());
            }
            int count = Math.min(maxBytes, length - sent);
            parcel.add(record.round, record.extent.read(sent, count));
            sent += count;
            if (sent == length) {
                files.free(record.extent);
                outgoing = null;
            }
        }
        return parcels;
    }

    /** Returns the record that this piece completes, if any. */
    @Nullable Extent receive(int source, byte[] piece) throws IOException {
        Incoming record = incoming.get(source);
        if (record == null) {
            incoming.put(source, new Incoming(files.allocate(ByteBuffer.wrap(piece).getInt())));
            return null;
        }
        record.extent.put(record.filled, piece, piece.length);
        record.filled += piece.length;
        if (record.filled < record.extent.length()) {
            return null;
        }
        incoming.remove(source);
        return record.extent;
    }
}
