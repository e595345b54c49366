package io.flinkcollectives.streaming.internal.shuffle;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.checkpoint.CheckpointedOperator;
import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.pending.OpenRound;
import io.flinkcollectives.streaming.internal.pending.PendingQueue;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Shuffled;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.Contents;
import io.flinkcollectives.streaming.internal.state.RankFormat;
import io.flinkcollectives.streaming.internal.state.RankHeader;
import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple4;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;

/** Holds a subtask's records, and prepares and sends them when its input ends. */
public final class SenderOperator<IN, E, T>
        extends CheckpointedOperator<IN, Tuple4<Integer, Integer, Integer, byte[]>>
        implements BoundedOneInput, Shuffled.Outbox {
    private static final long serialVersionUID = 1L;
    private static final int BLOCK_BYTES = 16 << 10;

    private final Preparation<IN, E, T> preparation;
    private final Shuffled<T, ?> operator;

    private transient PendingQueue<IN, E> pending;
    private final transient RankFormat<E> format;
    private final transient TypeSerializer<IN> serializer;
    private final transient List<Runnable> flushes = new ArrayList<>();
    private final boolean copies;
    private final boolean keyed;
    private long nextRound;

    public SenderOperator(
            StreamOperatorParameters<Tuple4<Integer, Integer, Integer, byte[]>> parameters,
            RoundRule rule,
            Preparation<IN, E, T> preparation,
            Shuffled<T, ?> operator,
            boolean keyed) {
        super(parameters, StatePartition.Role.SENDER);
        this.preparation = preparation;
        this.operator = operator;
        this.keyed = keyed;

        this.serializer = serializerOf(preparation.inputType());
        this.copies = getExecutionConfig().isObjectReuseEnabled();
        TypeSerializer<E> entries = serializerOf(preparation.entryType());
        boolean drops = Preparation.drops(operator.onlySource(), subtask());
        this.pending =
                new PendingQueue<>(
                        rule,
                        new OpenRound<>(store.newLog(entries), preparation.recordFold(), drops),
                        store);
        this.format =
                new RankFormat<>(
                        rule,
                        Contents.of(rule, preparation, operator.onlySource()),
                        entries,
                        getUserCodeClassloader());
    }

    @Override
    protected void restore(List<StatePartition> partitions) throws IOException {
        for (StatePartition partition : partitions) {
            RankFormat<E>.Saved saved = format.open(partition);
            pending.restore(saved.header.position());
            nextRound = saved.header.nextRound();
            saved.readSegments(pending::restore);
        }
        for (StatePartition partition : partitions) {
            checkState(
                    partition.size() == parallelism()
                            || pending.openRecords() == 0
                            || mayKeep(partition),
                    "On the shuffle route, the pending records of %s cannot move to the rank of"
                            + " their key or to the root. Restore at parallelism %s.",
                    getOperatorName(),
                    partition.size());
        }
    }

    /** Flink deals partitions out without regard to rank, and Senders cannot pass them on. */
    private boolean mayKeep(StatePartition partition) {
        return keyed
                ? preparation.isReduction() || (preparation.isPlain() && operator.poolsRecords())
                : partition.rank() != operator.onlySource() || partition.rank() == subtask();
    }

    @Override
    public void processElement(StreamRecord<IN> element) throws Exception {
        IN record = element.getValue();
        pending.add(
                copies && record != null ? serializer.copy(record) : record,
                element.hasTimestamp() ? element.getTimestamp() : RecordIterator.NO_STAMP,
                false);
    }

    /** Results come after the end, so no watermark may go ahead of them. */
    @Override
    public void processWatermark(Watermark mark) {}

    /** Results are to come, even if the input is idle. */
    @Override
    public void processWatermarkStatus(WatermarkStatus status) {}

    @Override
    public void endInput() throws Exception {
        Round<E> round = pending.takeAll(nextRound);
        if (round == null) {
            signOff(Envelopes.ENDED_BEFORE, RecordIterator.NO_STAMP);
            return;
        }
        operator.send(
                preparation.apply(List.of(round), subtask()).get(0).records(),
                subtask(),
                parallelism(),
                serializers(),
                this);
        flushes.forEach(Runnable::run);
        pending.forgetTaken();
        nextRound++;
        signOff(Envelopes.SIGN_OFF, round.stamp());
    }

    private void signOff(int slot, long stamp) {
        byte[] signOff =
                ByteBuffer.allocate(Integer.BYTES + 2 * Long.BYTES)
                        .putInt(parallelism())
                        .putLong(stamp)
                        .putLong(nextRound - 1)
                        .array();
        for (int destination :
                operator.broadcasts()
                        ? new int[] {Shuffled.EVERYONE}
                        : IntStream.range(0, parallelism()).toArray()) {
            output.collect(new StreamRecord<>(Tuple4.of(destination, subtask(), slot, signOff)));
        }
    }

    @Override
    public <V> Shuffled.Sink<V> open(
            int destination, int source, int slot, TypeSerializer<V> valueSerializer) {
        DataOutputSerializer[] block = {new DataOutputSerializer(64)};
        Runnable flush =
                () -> {
                    if (block[0].length() > 0) {
                        byte[] bytes = block[0].getCopyOfBuffer();
                        block[0].clear();
                        if (bytes.length > 4 * BLOCK_BYTES) {
                            // Else each destination would keep a buffer as large as its largest
                            // record.
                            block[0] = new DataOutputSerializer(64);
                        }
                        output.collect(
                                new StreamRecord<>(Tuple4.of(destination, source, slot, bytes)));
                    }
                };
        flushes.add(flush);
        return (value, stamp) -> {
            Nullables.write(value, stamp, valueSerializer, block[0]);
            if (block[0].length() >= BLOCK_BYTES) {
                flush.run();
            }
        };
    }

    @Override
    protected FrozenState freeze(long checkpointId, boolean savepoint) throws IOException {
        FrozenState snapshot = new FrozenState(store);
        format.write(
                snapshot,
                RankHeader.of(format.contents(), nextRound, pending.position()),
                null,
                pending);
        return snapshot;
    }

    @Override
    public RecordStore store() {
        return store;
    }

    @Override
    public int keyGroups() {
        return maxParallelism();
    }

    @Override
    @SuppressWarnings("NullAway")
    public void close() throws Exception {
        pending = null;
        flushes.clear();
        super.close();
    }
}
