package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.ToIntFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/**
 * Takes a rank's restored records, and gives each to the rank that now gets its key. They travel in
 * blocks: the destination, the window, the timestamp, whether the last is a marker, the records.
 */
final class MoveByKey<E> implements Segment.Sink<E> {
    private static final int BUFFERED_BYTES = 256 << 10;

    private final ToIntFunction<E> toRank;
    private final TypeSerializer<E> serializer;
    private final boolean endsAtMarkers;
    private final RecordLog<byte[]> blocks;
    private final Map<Integer, DataOutputSerializer> buffers = new HashMap<>();
    private long buffered;

    MoveByKey(
            ToIntFunction<E> toRank,
            TypeSerializer<E> serializer,
            boolean endsAtMarkers,
            RecordStore store) {
        this.toRank = toRank;
        this.serializer = serializer;
        this.endsAtMarkers = endsAtMarkers;
        this.blocks = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
    }

    @Override
    public void accept(Segment segment, Iterator<E> entries) throws IOException {
        boolean marked = endsAtMarkers && segment.type() == Segment.Type.CLOSED;
        for (long i = 1; i <= segment.rounds() * segment.entries(); i++) {
            E record = entries.next();
            int destination = toRank.applyAsInt(record);
            DataOutputSerializer buffer =
                    buffers.computeIfAbsent(destination, key -> new DataOutputSerializer(64));
            buffered -= buffer.length();
            Nullables.write(record, serializer, buffer);
            buffered += buffer.length();
            if (marked && i % segment.entries() == 0) {
                flush(segment, destination);
            } else if (buffered >= BUFFERED_BYTES) {
                flush(segment, -1);
            }
        }
        flush(segment, -1);
    }

    private void flush(Segment segment, int markerDestination) throws IOException {
        for (Map.Entry<Integer, DataOutputSerializer> buffer : buffers.entrySet()) {
            DataOutputSerializer block = new DataOutputSerializer(32 + buffer.getValue().length());
            block.writeInt(buffer.getKey());
            Nullables.write(segment.window(), RankHeader.WINDOWS, block);
            block.writeLong(segment.stamp());
            block.writeBoolean(buffer.getKey() == markerDestination);
            block.write(buffer.getValue().getSharedBuffer(), 0, buffer.getValue().length());
            blocks.add(block.getCopyOfBuffer());
        }
        buffers.clear();
        buffered = 0;
    }

    /** All ranks call this together. */
    void exchange(RecordExchange<byte[]> exchange, PendingRounds<?, E> pending) throws Exception {
        exchange.run(
                List.of(blocks.peek()),
                (round, block, index, count, slots) -> ByteBuffer.wrap(block).getInt(),
                (round, block) -> {
                    DataInputDeserializer in = new DataInputDeserializer(block);
                    in.skipBytesToRead(Integer.BYTES);
                    TimeWindow window = Nullables.read(RankHeader.WINDOWS, in);
                    long stamp = in.readLong();
                    boolean marked = in.readBoolean();
                    while (in.available() > 0) {
                        E record = Nullables.read(serializer, in);
                        pending.restoreRecord(record, window, stamp, marked && in.available() == 0);
                    }
                });
        blocks.clear();
    }
}
