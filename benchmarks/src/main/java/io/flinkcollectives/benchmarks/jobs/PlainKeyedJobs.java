package io.flinkcollectives.benchmarks.jobs;

import java.util.HashMap;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.ListState;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.windowing.assigners.GlobalWindows;
import org.apache.flink.streaming.api.windowing.windows.GlobalWindow;
import org.apache.flink.util.Collector;

/** Totals for each key of a whole input, without this library. A record is a key and an amount. */
final class PlainKeyedJobs {
    static final TypeInformation<Tuple2<Long, Long>> PAIRS = Types.TUPLE(Types.LONG, Types.LONG);
    private static final TypeInformation<Tuple2<Tuple2<Long, Long>, Long>> PAIRED =
            Types.TUPLE(PAIRS, Types.LONG);
    private static final TypeInformation<long[]> ACCUMULATOR =
            PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO;
    static final CountAndSum TOTAL = new CountAndSum();

    private PlainKeyedJobs() {}

    /** Keeps what a mean needs. Its result is an integer, so that it can be checked exactly. */
    static final class CountAndSum implements AggregateFunction<Tuple2<Long, Long>, long[], Long> {
        private static final long serialVersionUID = 1L;

        @Override
        public long[] createAccumulator() {
            return new long[2];
        }

        @Override
        public long[] add(Tuple2<Long, Long> record, long[] total) {
            total[0]++;
            total[1] += record.f1;
            return total;
        }

        @Override
        public Long getResult(long[] total) {
            return total[0] + total[1];
        }

        @Override
        public long[] merge(long[] left, long[] right) {
            left[0] += right[0];
            left[1] += right[1];
            return left;
        }
    }

    private static KeyedStream<Tuple2<Long, Long>, Long> keyed(
            DataStream<Tuple2<Long, Long>> input) {
        input.getExecutionEnvironment().setBufferTimeout(-1);
        return input.keyBy(record -> record.f0, Types.LONG);
    }

    /** Keyed state on the heap, changed in place, and one timer for each key. */
    static DataStream<?> reduce(DataStream<Tuple2<Long, Long>> input) {
        return keyed(input).process(new AtTheLastWatermark<Tuple2<Long, Long>>(false), PAIRS);
    }

    /** As {@link #reduce}, and the records wait in list state. */
    static DataStream<?> withAggregate(DataStream<Tuple2<Long, Long>> input) {
        return keyed(input)
                .process(new AtTheLastWatermark<Tuple2<Tuple2<Long, Long>, Long>>(true), PAIRED);
    }

    static DataStream<?> reduceInAWindow(DataStream<Tuple2<Long, Long>> input) {
        return keyed(input)
                .window(GlobalWindows.createWithEndOfStreamTrigger())
                .aggregate(
                        TOTAL,
                        (Long key,
                                GlobalWindow window,
                                Iterable<Long> total,
                                Collector<Tuple2<Long, Long>> out) ->
                                out.collect(Tuple2.of(key, total.iterator().next())),
                        ACCUMULATOR,
                        PAIRS);
    }

    /**
     * Totals in a map before the shuffle and after it. It takes no checkpoint, and cannot spill.
     */
    static DataStream<?> reduceWithLocalMaps(DataStream<Tuple2<Long, Long>> input) {
        DataStream<long[]> partials =
                AtTheEnd.fold(
                        input,
                        input.getParallelism(),
                        ACCUMULATOR,
                        HashMap<Long, long[]>::new,
                        (totals, record) ->
                                TOTAL.add(
                                        record,
                                        totals.computeIfAbsent(record.f0, key -> new long[2])),
                        (totals, out) ->
                                totals.forEach(
                                        (key, total) ->
                                                out.collect(new long[] {total[0], total[1], key})));
        return AtTheEnd.fold(
                partials.keyBy(partial -> partial[2], Types.LONG),
                input.getParallelism(),
                PAIRS,
                HashMap<Long, long[]>::new,
                (totals, partial) -> totals.merge(partial[2], partial, TOTAL::merge),
                (totals, out) ->
                        totals.forEach(
                                (key, total) ->
                                        out.collect(Tuple2.of(key, TOTAL.getResult(total)))));
    }

    private static final class AtTheLastWatermark<R>
            extends KeyedProcessFunction<Long, Tuple2<Long, Long>, R> {
        private static final long serialVersionUID = 1L;

        private final boolean pairs;
        private transient ValueState<long[]> total;
        private transient ListState<Tuple2<Long, Long>> records;

        @SuppressWarnings("NullAway.Init")
        AtTheLastWatermark(boolean pairs) {
            this.pairs = pairs;
        }

        @Override
        public void open(OpenContext context) {
            total = getRuntimeContext().getState(new ValueStateDescriptor<>("total", ACCUMULATOR));
            records = getRuntimeContext().getListState(new ListStateDescriptor<>("records", PAIRS));
        }

        @Override
        public void processElement(Tuple2<Long, Long> record, Context context, Collector<R> out)
                throws Exception {
            long[] sum = total.value();
            if (sum == null) {
                sum = TOTAL.createAccumulator();
                total.update(sum);
                context.timerService().registerEventTimeTimer(Long.MAX_VALUE);
            }
            TOTAL.add(record, sum);
            if (pairs) {
                records.add(record);
            }
        }

        @Override
        @SuppressWarnings("unchecked")
        public void onTimer(long time, OnTimerContext context, Collector<R> out) throws Exception {
            Long result = TOTAL.getResult(total.value());
            if (!pairs) {
                out.collect((R) Tuple2.of(context.getCurrentKey(), result));
                return;
            }
            for (Tuple2<Long, Long> record : records.get()) {
                out.collect((R) Tuple2.of(record, result));
            }
        }
    }
}
