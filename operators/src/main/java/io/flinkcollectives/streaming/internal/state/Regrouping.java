package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordReader;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.function.ToIntFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;

/**
 * Takes the restored entries of old ranks, and gives each to its new rank and round. They travel in
 * blocks: the destination, the window, the timestamp, whether they close their round, the entries.
 */
final class Regrouping<E> implements Segment.SegmentSink<E> {
    private static final int BUFFERED_BYTES = 256 << 10;

    private final ToIntFunction<E> toRank;
    private final TypeSerializer<E> serializer;
    private final boolean endsAtMarkers;
    private final RecordLog<byte[]> blocks;
    private final Map<Integer, DataOutputSerializer> buffers = new HashMap<>();

    /** The blocks of each complete round, and then those of the rest, by old rank. */
    private final List<List<Records<byte[]>>> rounds = new ArrayList<>();

    private int round;
    private long buffered;

    /**
     * Makes a regrouping in which the first rounds stay apart.
     *
     * @param completeRounds how many marker rounds all old ranks had closed
     */
    Regrouping(
            ToIntFunction<E> toRank,
            TypeSerializer<E> serializer,
            boolean endsAtMarkers,
            long completeRounds,
            RecordStore store) {
        this.toRank = toRank;
        this.serializer = serializer;
        this.endsAtMarkers = endsAtMarkers;
        this.blocks = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
        while (rounds.size() <= completeRounds) {
            rounds.add(new ArrayList<>(1));
        }
    }

    @Override
    public void accept(Segment segment, RecordIterator<E> entries) throws IOException {
        boolean closed = segment.phase() == Segment.Phase.CLOSED;
        boolean marked = endsAtMarkers && closed;
        for (long left = segment.rounds(); left > 0; left--) {
            int destination = -1;
            for (long i = 0; i < segment.entries(); i++) {
                if (buffered >= BUFFERED_BYTES) {
                    flush(segment, rank -> closed && segment.window() != null);
                }
                E entry = entries.next();
                destination = toRank.applyAsInt(entry);
                DataOutputSerializer buffer =
                        buffers.computeIfAbsent(destination, key -> new DataOutputSerializer(64));
                buffered -= buffer.length();
                Nullables.write(entry, entries.stamp(), serializer, buffer);
                buffered += buffer.length();
            }
            if (marked && round < rounds.size() - 1) {
                flush(segment, rank -> false);
                rounds.get(round++).add(blocks.take(blocks.size()));
            } else if (marked) {
                int marker = destination;
                flush(segment, rank -> rank == marker);
            }
        }
        flush(segment, rank -> closed && segment.window() != null);
    }

    /** Call this after the segments of each old rank. */
    void endOfRank() {
        rounds.get(round).add(blocks.take(blocks.size()));
        round = 0;
    }

    private void flush(Segment segment, IntPredicate closes) throws IOException {
        for (Map.Entry<Integer, DataOutputSerializer> buffer : buffers.entrySet()) {
            DataOutputSerializer block = new DataOutputSerializer(32 + buffer.getValue().length());
            block.writeInt(buffer.getKey());
            Nullables.write(segment.window(), RankHeader.WINDOWS, block);
            block.writeLong(segment.stamp());
            block.writeBoolean(closes.test(buffer.getKey()));
            block.write(buffer.getValue().getSharedBuffer(), 0, buffer.getValue().length());
            blocks.add(block.getCopyOfBuffer());
        }
        buffers.clear();
        buffered = 0;
    }

    /** All ranks call this together. */
    void exchange(RecordExchange<byte[]> exchange, PendingRounds<?, E> pending) throws Exception {
        exchange.run(
                rounds.stream().map(Records::concat).toList(),
                (unused, block, index, count, slots) -> ByteBuffer.wrap(block).getInt(),
                new RecordExchange.Arrivals<>() {
                    @Override
                    public void begin(int next) throws IOException {
                        pending.makeDue(next == 0 ? 0 : 1);
                    }

                    @Override
                    public void accept(int unused, byte[] block) throws IOException {
                        restore(new DataInputDeserializer(block), pending);
                    }
                });
        blocks.clear();
    }

    private void restore(DataInputDeserializer in, PendingRounds<?, E> pending) throws IOException {
        in.skipBytesToRead(Integer.BYTES);
        TimeWindow window = Nullables.read(RankHeader.WINDOWS, in);
        long stamp = in.readLong();
        boolean closes = in.readBoolean();
        for (RecordReader<E> entries = new RecordReader<>(serializer, in); entries.hasNext(); ) {
            E entry = entries.next();
            long own = entries.stamp() == RecordIterator.NO_STAMP ? stamp : entries.stamp();
            pending.restoreEntry(entry, window, own, closes && !entries.hasNext());
        }
    }
}
