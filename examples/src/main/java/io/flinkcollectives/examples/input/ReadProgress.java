package io.flinkcollectives.examples.input;

import io.flinkcollectives.examples.support.Example;
import java.util.List;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.FunctionInitializationContext;
import org.apache.flink.runtime.state.FunctionSnapshotContext;
import org.apache.flink.streaming.api.checkpoint.CheckpointedFunction;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.sink.v2.DiscardingSink;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** Adds up the bytes of all readers, and prints them at each tenth, or every five seconds. */
final class ReadProgress implements MapFunction<Long, Long>, CheckpointedFunction {
    private static final long serialVersionUID = 1L;

    private static final OutputTag<Long> BYTES = new OutputTag<>("bytes", Types.LONG);
    private static final long LEAST_STEP_BYTES = 4_000_000;
    private static final long PERIOD_NANOS = 5_000_000_000L;

    private final String input;
    private final long total;

    @SuppressWarnings("NullAway.Init")
    private transient ListState<Long> saved;

    private transient long read;
    private transient long printedAt;

    private ReadProgress(String input, long total) {
        this.input = input;
        this.total = total;
    }

    /** Returns the records without their sizes. */
    static <T> DataStream<T> show(
            DataStream<Tuple2<Long, T>> sized,
            String input,
            String uid,
            long total,
            TypeInformation<T> type) {
        SingleOutputStreamOperator<T> records =
                sized.process(new Sizes<>(), type).name("count bytes");
        records.getSideOutput(BYTES)
                .map(new ReadProgress(input, total))
                .setParallelism(1)
                .name("progress")
                .uid(uid + "-progress")
                .sinkTo(new DiscardingSink<>())
                .setParallelism(1);
        return records;
    }

    @Override
    public Long map(Long bytes) {
        long step = Math.max(LEAST_STEP_BYTES, total / 10);
        long before = read;
        read += bytes;
        if (read / step > before / step || System.nanoTime() - printedAt > PERIOD_NANOS) {
            printedAt = System.nanoTime();
            double share = Math.min(1, (double) read / total);
            Example.print("read %3.0f%% of %s, %.1f MB", 100 * share, input, read / 1e6);
        }
        return read;
    }

    @Override
    public void initializeState(FunctionInitializationContext context) throws Exception {
        saved =
                context.getOperatorStateStore()
                        .getListState(new ListStateDescriptor<>("read", Types.LONG));
        saved.get().forEach(bytes -> read += bytes);
        printedAt = System.nanoTime();
    }

    @Override
    public void snapshotState(FunctionSnapshotContext context) throws Exception {
        saved.update(List.of(read));
    }

    private static final class Sizes<T> extends ProcessFunction<Tuple2<Long, T>, T> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processElement(Tuple2<Long, T> sized, Context context, Collector<T> out) {
            context.output(BYTES, sized.f0);
            out.collect(sized.f1);
        }
    }
}
