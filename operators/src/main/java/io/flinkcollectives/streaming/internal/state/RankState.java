package io.flinkcollectives.streaming.internal.state;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.OpenRound;
import io.flinkcollectives.streaming.internal.pending.PendingQueue;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.PendingWindows;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * All that a rank checkpoints, and its format. After the head of its {@link StatePartition} come:
 *
 * <pre>
 * group:    length, then the kind of round, next round, watermark, the looping round if any,
 *           the pending rounds' progress, and group state; equal on all ranks
 * rank:     length, then rank state
 * loop:     length, then a loop's step count and state
 * entries:  their serializer's snapshot
 * segments: each a type code, five longs, and its entries
 * </pre>
 */
public final class RankState<IN, E> implements RecordBatch.Sink<IN> {
    /** A share's parts that rescaling has to look at. */
    @SuppressWarnings("ArrayRecordComponent")
    record Parts(byte[] group, byte[] rank, byte[] loop) {}

    public final PendingRounds<IN, E> pending;
    public final NamedStates groupState;
    public final NamedStates rankState;
    public final NamedStates loopState;

    public long nextRound;

    /** The last watermark emitted. */
    public long watermark = Long.MIN_VALUE;

    /** Whether any record has had a timestamp. Without, the ranks need not agree on theirs. */
    public boolean stamped;

    /** The round that a loop has stopped in the middle of. */
    public @Nullable Round<E> looping;

    final TypeInformation<E> entryType;
    final ClassLoader classLoader;

    /** Holds the records of a looping round that came from a checkpoint. */
    RecordLog<E> restoredLoop;

    private final RoundRule rule;
    private final TypeSerializer<E> serializer;

    /**
     * Makes the empty state of a rank that keeps its input or, if it {@code drops}, only counts it.
     */
    public RankState(
            RoundRule rule,
            Preparation<IN, E, ?> preparation,
            boolean drops,
            RecordBatch.Sink<IN> late,
            RecordStore store,
            SerializerConfig serializers,
            ClassLoader classLoader) {
        this.rule = rule;
        this.entryType = preparation.entryType();
        this.serializer = entryType.createSerializer(serializers);
        this.classLoader = classLoader;
        this.restoredLoop = store.newLog(serializer);
        OpenRound<IN, E> bucket =
                new OpenRound<>(restoredLoop.sibling(), preparation.folder(), drops);
        this.pending =
                rule.hasWindows()
                        ? new PendingWindows<>(rule, bucket, late)
                        : new PendingQueue<>(rule, bucket, store);
        this.groupState = new NamedStates(serializers);
        this.rankState = new NamedStates(serializers);
        this.loopState = new NamedStates(serializers);
    }

    @Override
    public void add(IN record, long stamp, boolean marker) throws Exception {
        stamped |= stamp != RecordBatch.NO_STAMP;
        pending.add(record, stamp, marker);
    }

    /** Frees the records of the rounds that have run. */
    public void forgetRounds() {
        looping = null;
        pending.forgetTaken();
        restoredLoop.forgetTaken();
    }

    /** Takes the one round of a subtask on the shuffle route, or null if it has been taken. */
    public @Nullable Round<E> takeAll() throws IOException {
        ((PendingQueue<IN, E>) pending).releaseAll();
        return pending.batchSize(1) == 0 ? null : pending.take(0);
    }

    public void write(BlockStream out) throws IOException {
        for (byte[] part : List.of(groupBytes(), rankState.toBytes(), loopState.toBytes())) {
            BytePrimitiveArraySerializer.INSTANCE.serialize(part, out.next());
        }
        TypeSerializerSnapshot.writeVersionedSnapshot(
                out.next(), serializer.snapshotConfiguration());
        Segment.Sink<E> segments =
                (segment, entries) -> {
                    DataOutputView head = out.next();
                    head.writeByte(segment.type().code);
                    for (long field :
                            new long[] {
                                segment.window(),
                                segment.rounds(),
                                segment.entries(),
                                segment.records(),
                                segment.stamp()
                            }) {
                        head.writeLong(field);
                    }
                    for (long left = segment.rounds() * segment.entries(); left > 0; left--) {
                        Nullables.write(entries.next(), serializer, out.next());
                    }
                };
        if (looping != null) {
            segments.accept(
                    new Segment(Segment.Type.LOOPING, 0, 1, looping.records().size(), 0, 0),
                    looping.records().iterator());
        }
        pending.write(segments);
        out.end();
    }

    private byte[] groupBytes() throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(64);
        out.writeUTF(rule.type().name());
        out.writeLong(nextRound);
        out.writeLong(watermark);
        out.writeBoolean(looping != null);
        if (looping != null) {
            out.writeLong(looping.stamp());
            Nullables.write(looping.window(), new TimeWindow.Serializer(), out);
        }
        pending.writeProgress(out);
        BytePrimitiveArraySerializer.INSTANCE.serialize(groupState.toBytes(), out);
        return out.getCopyOfBuffer();
    }

    void readGroup(byte[] bytes) throws IOException {
        DataInputView in = new DataInputDeserializer(bytes);
        String type = in.readUTF();
        checkState(
                type.equals(rule.type().name()),
                "The checkpoint holds %s rounds, but the job now has %s rounds",
                type,
                rule.type());
        nextRound = in.readLong();
        watermark = in.readLong();
        if (in.readBoolean()) {
            looping =
                    new Round<>(
                            nextRound - 1,
                            Records.of(List.of()),
                            in.readLong(),
                            Nullables.read(new TimeWindow.Serializer(), in));
        }
        pending.readProgress(in);
        groupState.restore(readBytes(in), classLoader);
    }

    private static byte[] readBytes(DataInputView in) throws IOException {
        return BytePrimitiveArraySerializer.INSTANCE.deserialize(in);
    }

    /** Takes over a share's group part and records, and frees it. */
    Parts read(RecordLog<byte[]> blocks) throws IOException {
        BlockStream.Reader in = new BlockStream.Reader(blocks.peek());
        Parts parts = new Parts(readBytes(in.next()), readBytes(in.next()), readBytes(in.next()));
        readGroup(parts.group);
        TypeSerializerSnapshot<E> snapshot =
                TypeSerializerSnapshot.readVersionedSnapshot(in.next(), classLoader);
        NamedStates.checkCompatible(snapshot, serializer, "pending records");
        TypeSerializer<E> old = snapshot.restoreSerializer();
        Iterator<E> entries = in.values(old);
        while (in.hasNext()) {
            DataInputView head = in.next();
            int code = head.readByte();
            Segment.Type type =
                    Arrays.stream(Segment.Type.values())
                            .filter(known -> known.code == code)
                            .findFirst()
                            .orElseThrow(
                                    () ->
                                            new IOException(
                                                    "The checkpoint is damaged: it has a segment of"
                                                            + " type "
                                                            + code));
            Segment segment =
                    new Segment(
                            type,
                            head.readLong(),
                            head.readLong(),
                            head.readLong(),
                            head.readLong(),
                            head.readLong());
            if (type != Segment.Type.LOOPING) {
                stamped |= segment.rounds() > 0 && segment.stamp() != RecordBatch.NO_STAMP;
                pending.restore(segment, entries);
            }
            for (long i = 0; type == Segment.Type.LOOPING && i < segment.entries(); i++) {
                restoredLoop.add(entries.next());
            }
        }
        blocks.clear();
        return parts;
    }

    /** Takes over shares wherever they came from, on the shuffle route, where ranks cannot meet. */
    public void readAll(List<StatePartition> shares) throws IOException {
        for (StatePartition share : shares) {
            read(share.blocks());
        }
    }
}
