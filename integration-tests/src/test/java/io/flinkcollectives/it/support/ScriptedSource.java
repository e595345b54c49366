package io.flinkcollectives.it.support;

import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.Source;
import org.apache.flink.api.connector.source.SourceOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.SplitEnumerator;
import org.apache.flink.api.connector.source.SplitEnumeratorContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.core.io.InputStatus;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.InstantiationUtil;

/**
 * An exactly-once source that plays numbered scripts, script s on subtask s modulo the parallelism.
 * Unlike Flink's own test sources, it says which rank gets which record.
 */
public final class ScriptedSource<T>
        implements Source<T, NumberSequenceSplit, Collection<NumberSequenceSplit>> {
    private static final long serialVersionUID = 1L;

    /** Plays one step, such as a record or a watermark, or returns false to be asked again soon. */
    public interface Script<T> extends Serializable {
        boolean play(int script, long step, SourceOutput<T> out) throws Exception;
    }

    private final long[] lengths;
    private final Script<T> script;
    private final boolean ownWatermarks;
    private final NumberSequenceSource serializers = new NumberSequenceSource(0, 0);

    private ScriptedSource(long[] lengths, Script<T> script, boolean ownWatermarks) {
        this.ownWatermarks = ownWatermarks;
        this.lengths = lengths;
        this.script = script;
    }

    public static <T> SingleOutputStreamOperator<T> add(
            StreamExecutionEnvironment environment,
            TypeInformation<T> type,
            long[] lengths,
            Script<T> script) {
        return environment.fromSource(
                new ScriptedSource<>(lengths, script, false),
                WatermarkStrategy.noWatermarks(),
                "script",
                type);
    }

    /** As {@link #add}, but a subtask that plays several scripts has their least watermark. */
    public static <T> SingleOutputStreamOperator<T> addWithOwnWatermarks(
            StreamExecutionEnvironment environment,
            TypeInformation<T> type,
            long[] lengths,
            Script<T> script) {
        return environment.fromSource(
                new ScriptedSource<>(lengths, script, true),
                WatermarkStrategy.noWatermarks(),
                "script",
                type);
    }

    /** Gives each rank its records. Each is a copy, so the job may change them. */
    public static <T> SingleOutputStreamOperator<T> of(
            StreamExecutionEnvironment environment, TypeInformation<T> type, List<List<T>> byRank) {
        TypeSerializer<T> serializer =
                type.createSerializer(environment.getConfig().getSerializerConfig());
        List<List<byte[]>> bytes =
                byRank.stream()
                        .map(
                                records ->
                                        records.stream()
                                                .map(
                                                        org.apache.flink.util.function.FunctionUtils
                                                                .uncheckedFunction(
                                                                        record ->
                                                                                InstantiationUtil
                                                                                        .serializeToByteArray(
                                                                                                serializer,
                                                                                                record)))
                                                .toList())
                        .toList();
        return add(
                        environment,
                        type,
                        byRank.stream().mapToLong(List::size).toArray(),
                        (rank, step, out) -> {
                            out.collect(
                                    InstantiationUtil.deserializeFromByteArray(
                                            serializer, bytes.get(rank).get((int) step)));
                            return true;
                        })
                .setParallelism(byRank.size());
    }

    @Override
    public Boundedness getBoundedness() {
        return Boundedness.BOUNDED;
    }

    @Override
    public SourceReader<T, NumberSequenceSplit> createReader(SourceReaderContext context) {
        return new Reader();
    }

    @Override
    public SplitEnumerator<NumberSequenceSplit, Collection<NumberSequenceSplit>> createEnumerator(
            SplitEnumeratorContext<NumberSequenceSplit> context) {
        return new Enumerator(
                context,
                IntStream.range(0, lengths.length).mapToObj(script -> split(script, 0)).toList());
    }

    private static NumberSequenceSplit split(int script, long step) {
        return new NumberSequenceSplit(String.valueOf(script), step, step);
    }

    @Override
    public SplitEnumerator<NumberSequenceSplit, Collection<NumberSequenceSplit>> restoreEnumerator(
            SplitEnumeratorContext<NumberSequenceSplit> context,
            Collection<NumberSequenceSplit> unassigned) {
        return new Enumerator(context, unassigned);
    }

    @Override
    public SimpleVersionedSerializer<NumberSequenceSplit> getSplitSerializer() {
        return serializers.getSplitSerializer();
    }

    @Override
    public SimpleVersionedSerializer<Collection<NumberSequenceSplit>>
            getEnumeratorCheckpointSerializer() {
        return serializers.getEnumeratorCheckpointSerializer();
    }

    private static final class Enumerator
            implements SplitEnumerator<NumberSequenceSplit, Collection<NumberSequenceSplit>> {
        private final SplitEnumeratorContext<NumberSequenceSplit> context;
        private final List<NumberSequenceSplit> unassigned;

        Enumerator(
                SplitEnumeratorContext<NumberSequenceSplit> context,
                Collection<NumberSequenceSplit> unassigned) {
            this.context = context;
            this.unassigned = new ArrayList<>(unassigned);
        }

        @Override
        public void addReader(int subtask) {
            List<NumberSequenceSplit> its =
                    unassigned.stream()
                            .filter(
                                    split ->
                                            Integer.parseInt(split.splitId())
                                                            % context.currentParallelism()
                                                    == subtask)
                            .toList();
            unassigned.removeAll(its);
            its.forEach(split -> context.assignSplit(split, subtask));
            context.signalNoMoreSplits(subtask);
        }

        @Override
        public void addSplitsBack(List<NumberSequenceSplit> splits, int subtask) {
            unassigned.addAll(splits);
        }

        @Override
        public Collection<NumberSequenceSplit> snapshotState(long checkpoint) {
            return List.copyOf(unassigned);
        }

        @Override
        public void start() {}

        @Override
        public void handleSplitRequest(int subtask, String host) {}

        @Override
        public void close() {}
    }

    private final class Reader implements SourceReader<T, NumberSequenceSplit> {
        /** Each script and its next step. They take turns. */
        private final Deque<long[]> positions = new ArrayDeque<>();

        private final CompletableFuture<Void> assigned = new CompletableFuture<>();

        @Override
        public InputStatus pollNext(ReaderOutput<T> out) throws Exception {
            if (!assigned.isDone()) {
                return InputStatus.NOTHING_AVAILABLE;
            }
            for (int left = positions.size(); left > 0; left--) {
                long[] position = positions.remove();
                if (position[1] < lengths[(int) position[0]]) {
                    positions.add(position);
                    SourceOutput<T> its =
                            ownWatermarks
                                    ? out.createOutputForSplit(String.valueOf(position[0]))
                                    : out;
                    if (script.play((int) position[0], position[1], its)) {
                        position[1]++;
                        return InputStatus.MORE_AVAILABLE;
                    }
                } else if (ownWatermarks) {
                    out.releaseOutputForSplit(String.valueOf(position[0]));
                }
            }
            return positions.isEmpty() ? InputStatus.END_OF_INPUT : InputStatus.NOTHING_AVAILABLE;
        }

        @Override
        public CompletableFuture<Void> isAvailable() {
            return assigned.isDone()
                    ? CompletableFuture.runAsync(
                            () -> {},
                            CompletableFuture.delayedExecutor(
                                    1, TimeUnit.MILLISECONDS, Runnable::run))
                    : assigned;
        }

        @Override
        public List<NumberSequenceSplit> snapshotState(long checkpoint) {
            return positions.stream()
                    .map(position -> split((int) position[0], position[1]))
                    .toList();
        }

        @Override
        public void addSplits(List<NumberSequenceSplit> splits) {
            splits.forEach(
                    split ->
                            positions.add(
                                    new long[] {Long.parseLong(split.splitId()), split.from()}));
        }

        @Override
        public void notifyNoMoreSplits() {
            assigned.complete(null);
        }

        @Override
        public void start() {}

        @Override
        public void close() {}
    }
}
