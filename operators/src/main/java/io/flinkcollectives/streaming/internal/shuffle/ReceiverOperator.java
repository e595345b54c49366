package io.flinkcollectives.streaming.internal.shuffle;

import static java.util.stream.Collectors.toSet;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.checkpoint.CheckpointedOperator;
import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.program.Shuffled;
import io.flinkcollectives.streaming.internal.rank.StampingEmitter;
import io.flinkcollectives.streaming.internal.storage.Concatenation;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordReader;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * Keeps what the senders sent, and finishes the round when all have ended. Its state names each
 * stream's source, slot and number of blocks, and has the blocks as entries. Format 1 is a sequence
 * of source, slot and block.
 */
public final class ReceiverOperator<R>
        extends CheckpointedOperator<Tuple4<Integer, Integer, Integer, byte[]>, R>
        implements BoundedOneInput, Shuffled.Inbox {
    private static final long serialVersionUID = 1L;

    private record Sender(int source, int slot) {}

    /** Stands for the last round, whose total a cumulative reduction keeps. */
    private static final Sender CARRY = new Sender(-1, -3);

    private final Shuffled<?, R> operator;
    private final boolean oneGroup;

    private final transient Map<Sender, RecordLog<byte[]>> received = new HashMap<>();
    private int senders;
    private long round;
    private long stamp = RecordIterator.NO_STAMP;

    public ReceiverOperator(
            StreamOperatorParameters<R> parameters, Shuffled<?, R> operator, boolean oneGroup) {
        super(parameters, StatePartition.Role.RECEIVER);
        this.oneGroup = oneGroup;
        this.operator = operator;
    }

    @Override
    protected void restore(List<StatePartition> partitions) throws IOException {
        for (StatePartition partition : partitions) {
            DataInputViewStreamWrapper in = partition.read(Section.STRUCTURE);
            checkState(
                    in.available() == 0
                            || (partition.size() == parallelism() && partition.rank() == subtask()),
                    "On the shuffle route, a checkpoint from after the end of a rank's input cannot"
                            + " be rescaled. Restore at parallelism %s.",
                    partition.size());
            Iterator<byte[]> blocks =
                    new RecordReader<>(
                            BytePrimitiveArraySerializer.INSTANCE, partition.read(Section.ENTRIES));
            while (in.available() > 0) {
                Sender sender = new Sender(in.readInt(), in.readInt());
                if (partition.version() == 1) {
                    keep(sender, BytePrimitiveArraySerializer.INSTANCE.deserialize(in));
                } else {
                    for (long left = in.readLong(); left > 0; left--) {
                        keep(sender, blocks.next());
                    }
                }
            }
            partition.clear();
        }
    }

    @Override
    public void processElement(StreamRecord<Tuple4<Integer, Integer, Integer, byte[]>> element)
            throws IOException {
        Tuple4<Integer, Integer, Integer, byte[]> envelope = element.getValue();
        if (envelope.f2 != Envelopes.ENDED_BEFORE
                || !received.containsKey(new Sender(envelope.f1, Envelopes.SIGN_OFF))) {
            keep(new Sender(envelope.f1, envelope.f2), envelope.f3);
        }
        checkState(
                envelope.f0 == Shuffled.EVERYONE || envelope.f0 == subtask(),
                "On the shuffle route, %s got what was for another rank. Give it and its Sender the"
                        + " same parallelism with setParallelism on the result.",
                getOperatorName());
    }

    private void keep(Sender sender, byte[] block) throws IOException {
        received.computeIfAbsent(sender, key -> store.newLog(BytePrimitiveArraySerializer.INSTANCE))
                .add(block);
        if (sender.slot == Envelopes.SIGN_OFF) {
            ByteBuffer signOff = ByteBuffer.wrap(block);
            senders = signOff.getInt();
            checkState(
                    !oneGroup || senders == parallelism(),
                    "On the shuffle route, %s and its Sender need the same parallelism, but have %s"
                            + " and %s. Override both or neither, or use the direct route.",
                    getOperatorName(),
                    parallelism(),
                    senders);
            stamp = Math.max(stamp, signOff.getLong());
            round = Math.max(round, signOff.hasRemaining() ? signOff.getLong() : 0);
        }
    }

    @Override
    public long round() {
        return round;
    }

    @Override
    public long stamp() {
        return stamp;
    }

    @Override
    public int senders() {
        return senders;
    }

    @Override
    public <V> Iterable<V> read(int source, int slot, TypeSerializer<V> serializer) {
        RecordLog<byte[]> blocks = received.get(new Sender(source, slot));
        return blocks == null
                ? List.of()
                : () ->
                        new Concatenation<>(
                                blocks.peek()
                                        .<Iterable<V>>map(
                                                block ->
                                                        () ->
                                                                new RecordReader<>(
                                                                        serializer,
                                                                        new DataInputDeserializer(
                                                                                block))));
    }

    @Override
    public <V> Iterable<V> carried(TypeSerializer<V> serializer) {
        return read(CARRY.source, CARRY.slot, serializer);
    }

    @Override
    public <V> void carry(Iterable<V> values, TypeSerializer<V> serializer) throws IOException {
        RecordLog<byte[]> blocks = store.newLog(BytePrimitiveArraySerializer.INSTANCE);
        for (V value : values) {
            DataOutputSerializer block = new DataOutputSerializer(64);
            Nullables.write(value, serializer, block);
            blocks.add(block.getCopyOfBuffer());
        }
        Optional.ofNullable(received.put(CARRY, blocks)).ifPresent(RecordLog::clear);
    }

    @Override
    public RecordStore store() {
        return store;
    }

    /** A finished sender's task emits the final watermark, which must wait for the results. */
    @Override
    public void processWatermark(Watermark mark) {}

    /**
     * A sender that had finished before a restore starts empty, and signs off once more. So it
     * takes another to tell that the round has run: one that had ended, and whose sign-off is no
     * longer here. After that only new records make a round.
     */
    private boolean hasRound() {
        Set<Integer> slots = received.keySet().stream().map(Sender::slot).collect(toSet());
        return slots.contains(Envelopes.ENDED_BEFORE)
                ? slots.stream().anyMatch(slot -> slot >= 0)
                : slots.stream().anyMatch(slot -> slot != CARRY.slot);
    }

    @Override
    public void endInput() throws Exception {
        if (hasRound()) {
            StampingEmitter<R> out = new StampingEmitter<>(output);
            out.stamp(stamp);
            operator.receive(this, subtask(), parallelism(), serializers(), out);
        }
        RecordLog<byte[]> carry = received.remove(CARRY);
        received.values().forEach(RecordLog::clear);
        received.clear();
        if (carry != null) {
            received.put(CARRY, carry);
        }
        output.emitWatermark(Watermark.MAX_WATERMARK);
    }

    @Override
    protected FrozenState freeze(long checkpointId, boolean savepoint) throws IOException {
        FrozenState snapshot = new FrozenState(store);
        DataOutputView out = snapshot.section(Section.STRUCTURE).out();
        for (Map.Entry<Sender, RecordLog<byte[]>> stream : received.entrySet()) {
            out.writeInt(stream.getKey().source);
            out.writeInt(stream.getKey().slot);
            out.writeLong(stream.getValue().size());
            stream.getValue()
                    .peek()
                    .writeTo(
                            snapshot.section(Section.ENTRIES),
                            BytePrimitiveArraySerializer.INSTANCE);
        }
        return snapshot;
    }

    @Override
    public void close() throws Exception {
        received.clear();
        super.close();
    }
}
