package io.flinkcollectives.it.support;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentSkipListMap;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;

/**
 * Collects a stream exactly once, by subtask. A checkpoint holds how much each subtask had put out,
 * and a restore takes back the rest, as a transactional sink would abort it.
 */
public final class Results<T> {
    /** A result, with its timestamp and the watermark before it. */
    public record Entry<T>(T value, Long timestamp, long watermark) {}

    private final Shared<Map<Integer, List<Entry<T>>>> bySubtask =
            new Shared<>(new ConcurrentSkipListMap<>());

    public static <T> Results<T> of(DataStream<T> stream) {
        return of(stream, "results-" + stream.getId());
    }

    public static <T> Results<T> of(DataStream<T> stream, String uid) {
        Results<T> results = new Results<>();
        stream.process(new Collect<>(results.bySubtask, stream.getType()), Types.VOID)
                .setParallelism(stream.getParallelism())
                .uid(uid)
                .sinkTo(new DiscardingSink<>())
                .setParallelism(stream.getParallelism())
                .uid(uid + "-sink");
        return results;
    }

    public List<List<Entry<T>>> entries() {
        return bySubtask.get().values().stream().<List<Entry<T>>>map(ArrayList::new).toList();
    }

    public List<List<T>> byRank() {
        return entries().stream()
                .map(entries -> entries.stream().map(Entry::value).toList())
                .toList();
    }

    public List<T> all() {
        return byRank().stream().flatMap(List::stream).toList();
    }

    public int size() {
        return bySubtask.get().values().stream().mapToInt(List::size).sum();
    }

    private static final class Collect<T> extends ProcessFunction<T, Void>
            implements CheckpointedFunction {
        private final Shared<Map<Integer, List<Entry<T>>>> shared;
        private final TypeInformation<T> type;
        private transient TypeSerializer<T> serializer;
        private transient List<Entry<T>> entries;
        private transient ListState<Tuple2<String, Integer>> kept;
        private transient String job;

        Collect(Shared<Map<Integer, List<Entry<T>>>> shared, TypeInformation<T> type) {
            this.shared = shared;
            this.type = type;
        }

        @Override
        public void initializeState(FunctionInitializationContext context) throws Exception {
            serializer = getRuntimeContext().createSerializer(type);
            job = getRuntimeContext().getJobInfo().getJobId().toString();
            kept =
                    context.getOperatorStateStore()
                            .getListState(
                                    new ListStateDescriptor<>(
                                            "kept", Types.TUPLE(Types.STRING, Types.INT)));
            int subtask = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            List<Entry<T>> before = new ArrayList<>(shared.get().getOrDefault(subtask, List.of()));
            // Without state, a restored subtask had finished; a savepoint's count is another job's.
            int count = context.isRestored() ? before.size() : 0;
            for (Tuple2<String, Integer> saved : kept.get()) {
                count = saved.f0.equals(job) ? saved.f1 : 0;
            }
            entries = Collections.synchronizedList(new ArrayList<>(before.subList(0, count)));
            shared.get().put(subtask, entries);
        }

        @Override
        public void snapshotState(FunctionSnapshotContext context) throws Exception {
            kept.update(List.of(Tuple2.of(job, entries.size())));
        }

        @Override
        public void processElement(T value, Context context, Collector<Void> out) {
            entries.add(
                    new Entry<>(
                            serializer.copy(value),
                            context.timestamp(),
                            context.timerService().currentWatermark()));
        }
    }
}
