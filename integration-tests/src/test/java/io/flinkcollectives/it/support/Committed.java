package io.flinkcollectives.it.support;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.state.StateSnapshotContext;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;

/**
 * What a two-phase sink has committed, through failovers, savepoints and rescaling. Unlike {@link
 * Results} it needs checkpoints, and keeps the very objects that it is given.
 */
public final class Committed<T> {
    /** A result, with its timestamp, the watermark before it, and where it came out. */
    public record Entry<T>(T value, Long timestamp, long watermark, int subtask, int parallelism) {
        public boolean isLate() {
            return timestamp != null && timestamp <= watermark;
        }
    }

    private final Shared<Committed<T>> self = new Shared<>(this);
    private final AtomicLong transactions = new AtomicLong();
    private final Map<Long, List<Entry<T>>> prepared = new ConcurrentHashMap<>();
    private final Map<Long, List<Entry<T>>> committed = new ConcurrentSkipListMap<>();
    private final Map<Integer, Long> watermarks = new ConcurrentHashMap<>();
    private volatile int parallelism;

    /** Collects a stream. A job that resumes another calls this again, with the same uid. */
    public Committed<T> collect(DataStream<T> stream, String uid) {
        watermarks.clear();
        parallelism = stream.getParallelism();
        stream.transform(uid, Types.VOID, new Committer<>(self))
                .setParallelism(parallelism)
                .uid(uid);
        return this;
    }

    public List<Entry<T>> entries() {
        return committed.values().stream().flatMap(List::stream).toList();
    }

    public List<Entry<T>> entries(int subtask) {
        return entries().stream().filter(entry -> entry.subtask == subtask).toList();
    }

    public List<List<T>> byRank() {
        return IntStream.range(0, parallelism)
                .mapToObj(subtask -> entries(subtask).stream().map(Entry::value).toList())
                .toList();
    }

    /** Returns each subtask's watermark in its latest attempt. */
    public List<Long> watermarks() {
        return IntStream.range(0, parallelism)
                .mapToObj(subtask -> watermarks.getOrDefault(subtask, Long.MIN_VALUE))
                .toList();
    }

    private void commit(long transaction) {
        committed.put(transaction, prepared.get(transaction));
    }

    private static final class Committer<T> extends AbstractStreamOperator<Void>
            implements OneInputStreamOperator<T, Void> {
        private static final long serialVersionUID = 1L;

        private final Shared<Committed<T>> shared;
        private final List<Entry<T>> open = new ArrayList<>();
        private final NavigableMap<Long, Long> transactionByCheckpoint = new TreeMap<>();
        private transient ListState<Long> state;
        private int subtask;
        private int parallelism;

        Committer(Shared<Committed<T>> shared) {
            this.shared = shared;
        }

        @Override
        public void initializeState(StateInitializationContext context) throws Exception {
            subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            parallelism = getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
            shared.get().parallelism = parallelism;
            shared.get().watermarks.put(subtask, Long.MIN_VALUE);
            state =
                    context.getOperatorStateStore()
                            .getListState(new ListStateDescriptor<>("prepared", Types.LONG));
            state.get().forEach(shared.get()::commit);
        }

        @Override
        public void processElement(StreamRecord<T> record) {
            open.add(
                    new Entry<>(
                            record.getValue(),
                            record.hasTimestamp() ? record.getTimestamp() : null,
                            shared.get().watermarks.get(subtask),
                            subtask,
                            parallelism));
        }

        @Override
        public void processWatermark(Watermark mark) {
            shared.get().watermarks.put(subtask, mark.getTimestamp());
        }

        @Override
        public void snapshotState(StateSnapshotContext context) throws Exception {
            long transaction = shared.get().transactions.incrementAndGet();
            shared.get().prepared.put(transaction, List.copyOf(open));
            open.clear();
            transactionByCheckpoint.put(context.getCheckpointId(), transaction);
            state.update(List.copyOf(transactionByCheckpoint.values()));
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            Map<Long, Long> complete = transactionByCheckpoint.headMap(checkpoint, true);
            complete.values().forEach(shared.get()::commit);
            complete.clear();
        }
    }
}
