package io.flinkcollectives.benchmarks.jobs;

import io.flinkcollectives.streaming.Recipes;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Queue;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFlatMapFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.functions.co.RichCoFlatMapFunction;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.TimestampedCollector;
import org.apache.flink.streaming.api.operators.TwoInputStreamOperator;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * The forms of {@link PlainJobs} in which no subtask sees every record. The records wait behind a
 * forward edge for what the other subtasks broadcast. They are not in state, so these jobs take no
 * checkpoint.
 */
final class ParallelPlainJobs {
    private static final int RECORDS_FOR_A_SAMPLE = 1024;

    private ParallelPlainJobs() {}

    /** Each subtask broadcasts each round's total. Needs whole rounds. */
    static <T> DataStream<T> scan(DataStream<T> input, Payload<T> payload) {
        TypeSerializer<T> serializer =
                input.getType().createSerializer(input.getExecutionConfig().getSerializerConfig());
        DataStream<Tuple2<Integer, T>> totals =
                input.flatMap(
                        new RoundTotals<>(payload, serializer),
                        Types.<Tuple2<Integer, T>>TUPLE(Types.INT, input.getType()));
        return input.connect(totals.broadcast()).flatMap(new Prefixes<>(payload), input.getType());
    }

    /** Each subtask broadcasts its count. */
    static <T> DataStream<Tuple2<T, Long>> zipWithIndex(DataStream<T> input) {
        DataStream<long[]> counts =
                AtTheEnd.fold(
                        input.map(
                                new PlainJobs.WithSubtask<>(),
                                Types.<Tuple2<Integer, T>>TUPLE(Types.INT, input.getType())),
                        input.getParallelism(),
                        PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO,
                        () -> new long[2],
                        (count, tagged) -> {
                            count[0] = tagged.f0;
                            count[1]++;
                        },
                        (count, out) -> out.collect(count));
        return afterAll(
                input,
                counts,
                Types.<Tuple2<T, Long>>TUPLE(input.getType(), Types.LONG),
                (subtask, records, all, out) -> {
                    long index =
                            all.stream()
                                    .filter(count -> count[0] < subtask)
                                    .mapToLong(count -> count[1])
                                    .sum();
                    for (T record : records) {
                        out.collect(Tuple2.of(record, index++));
                    }
                });
    }

    /** Each subtask broadcasts a sample of its keys, which gives each subtask a range to sort. */
    static <T> DataStream<T> sortRanges(
            DataStream<T> input, Payload<T> payload, Recipes.Order<T> order) {
        int size = input.getParallelism();
        long[] seen = {0};
        DataStream<Long> samples =
                input.flatMap(
                        (T record, Collector<Long> out) -> {
                            if (seen[0]++ % RECORDS_FOR_A_SAMPLE == 0) {
                                out.collect(payload.key().of(record));
                            }
                        },
                        Types.LONG);
        DataStream<Tuple2<Integer, T>> routed =
                afterAll(
                        input,
                        samples,
                        Types.<Tuple2<Integer, T>>TUPLE(Types.INT, input.getType()),
                        (subtask, records, all, out) -> {
                            all.sort(null);
                            long[] bounds =
                                    IntStream.range(1, size)
                                            .mapToLong(range -> all.get(range * all.size() / size))
                                            .toArray();
                            for (T record : records) {
                                int found = Arrays.binarySearch(bounds, payload.key().of(record));
                                out.collect(Tuple2.of(found < 0 ? ~found : found, record));
                            }
                        });
        return PlainJobs.sort(
                routed.partitionCustom((range, ranges) -> range, pair -> pair.f0)
                        .map(pair -> pair.f1, input.getType()),
                size,
                order);
    }

    /** Each subtask sorts its own records, and one merges these runs. */
    static <T> DataStream<T> sortAndMerge(DataStream<T> input, Recipes.Order<T> order) {
        int size = input.getParallelism();
        TypeSerializer<T> serializer =
                input.getType().createSerializer(input.getExecutionConfig().getSerializerConfig());
        return AtTheEnd.fold(
                PlainJobs.sort(input.map(serializer::copy, input.getType()), size, order)
                        .map(
                                new PlainJobs.WithSubtask<>(),
                                Types.<Tuple2<Integer, T>>TUPLE(Types.INT, input.getType())),
                1,
                input.getType(),
                () -> Stream.generate(ArrayList<T>::new).limit(size).toList(),
                (runs, tagged) -> runs.get(tagged.f0).add(tagged.f1),
                (runs, out) -> {
                    // The JDK's sort finds the runs, and only merges them.
                    List<T> all = runs.get(0);
                    runs.subList(1, size).forEach(all::addAll);
                    all.sort(order);
                    all.forEach(out::collect);
                });
    }

    private interface Finish<T, S, R> extends Serializable {
        void emit(int subtask, List<T> records, List<S> summaries, Collector<R> out);
    }

    private static <T, S, R> DataStream<R> afterAll(
            DataStream<T> input,
            DataStream<S> summaries,
            TypeInformation<R> type,
            Finish<T, S, R> finish) {
        return input.connect(summaries.broadcast())
                .transform("plain", type, new AfterAll<>(finish));
    }

    private static final class AfterAll<T, S, R> extends AbstractStreamOperator<R>
            implements TwoInputStreamOperator<T, S, R> {
        private static final long serialVersionUID = 1L;

        private final Finish<T, S, R> finish;
        private final List<T> records = new ArrayList<>();
        private final List<S> summaries = new ArrayList<>();

        AfterAll(Finish<T, S, R> finish) {
            this.finish = finish;
        }

        @Override
        public void processElement1(StreamRecord<T> record) {
            records.add(record.getValue());
        }

        @Override
        public void processElement2(StreamRecord<S> summary) {
            summaries.add(summary.getValue());
        }

        @Override
        public void finish() {
            finish.emit(
                    getRuntimeContext().getTaskInfo().getIndexOfThisSubtask(),
                    records,
                    summaries,
                    new TimestampedCollector<>(output));
            records.clear();
        }
    }

    private static final class RoundTotals<T> extends RichFlatMapFunction<T, Tuple2<Integer, T>> {
        private static final long serialVersionUID = 1L;

        private final Payload<T> payload;
        private final TypeSerializer<T> serializer;
        private transient @Nullable T total;
        private int count;

        RoundTotals(Payload<T> payload, TypeSerializer<T> serializer) {
            this.payload = payload;
            this.serializer = serializer;
        }

        @Override
        public void flatMap(T record, Collector<Tuple2<Integer, T>> out) throws Exception {
            boolean last = ++count == payload.recordsPerRound();
            total =
                    total != null
                            ? payload.sum().reduce(total, record)
                            : last ? record : serializer.copy(record);
            if (last) {
                out.collect(
                        Tuple2.of(
                                getRuntimeContext().getTaskInfo().getIndexOfThisSubtask(), total));
                total = null;
                count = 0;
            }
        }
    }

    /** Adds up, in order, its own records and the other subtasks' totals. */
    private static final class Prefixes<T> extends RichCoFlatMapFunction<T, Tuple2<Integer, T>, T> {
        private static final long serialVersionUID = 1L;

        private final Payload<T> payload;
        private final List<Queue<T>> waiting = new ArrayList<>();
        private transient @Nullable T total;
        private int own;
        private int turn;
        private int count;

        Prefixes(Payload<T> payload) {
            this.payload = payload;
        }

        @Override
        public void open(OpenContext context) {
            own = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
            while (waiting.size()
                    < getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks()) {
                waiting.add(new ArrayDeque<>());
            }
        }

        @Override
        public void flatMap1(T record, Collector<T> out) throws Exception {
            waiting.get(own).add(record);
            advance(out);
        }

        @Override
        public void flatMap2(Tuple2<Integer, T> roundTotal, Collector<T> out) throws Exception {
            if (roundTotal.f0 != own) {
                waiting.get(roundTotal.f0).add(roundTotal.f1);
                advance(out);
            }
        }

        private void advance(Collector<T> out) throws Exception {
            for (T next; (next = waiting.get(turn).poll()) != null; ) {
                total = total == null ? next : payload.sum().reduce(total, next);
                if (turn == own) {
                    out.collect(total);
                }
                if (turn != own || ++count == payload.recordsPerRound()) {
                    turn = (turn + 1) % waiting.size();
                    count = 0;
                }
            }
        }
    }
}
