package io.flinkcollectives.benchmarks.jobs;

import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.internal.recipes.QuantileSketch;
import io.flinkcollectives.streaming.internal.recipes.Quantiles;
import java.util.ArrayList;
import java.util.List;
import java.util.PriorityQueue;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.jspecify.annotations.Nullable;

/**
 * The best jobs that we could write without this library. Most promise less: no rounds, no order.
 */
final class PlainJobs {
    private PlainJobs() {}

    static <T> DataStream<T> allToAll(DataStream<T> input, Payload<T> payload) {
        return input.partitionCustom(payload::destination, record -> record);
    }

    /** One subtask keeps the running total, in order of arrival, and sends each prefix back. */
    static <T> DataStream<Tuple2<Integer, T>> scan(DataStream<T> input, Payload<T> payload) {
        TypeInformation<Tuple2<Integer, T>> tagged = Types.TUPLE(Types.INT, input.getType());
        return input.map(new WithSubtask<>(), tagged)
                .map(new RunningTotal<>(payload.sum()), tagged)
                .setParallelism(1)
                .partitionCustom((subtask, size) -> subtask, pair -> pair.f0);
    }

    /** One subtask sees every record. */
    static <T> DataStream<Tuple2<T, Long>> zipWithIndex(DataStream<T> input) {
        long[] next = {0};
        return input.map(
                        record -> Tuple2.of(record, next[0]++),
                        Types.<Tuple2<T, Long>>TUPLE(input.getType(), Types.LONG))
                .setParallelism(1);
    }

    /** Each of so many subtasks sorts what it gets, on the heap. */
    static <T> DataStream<T> sort(DataStream<T> input, int parallelism, Recipes.Order<T> order) {
        return AtTheEnd.fold(
                input,
                parallelism,
                input.getType(),
                ArrayList<T>::new,
                List::add,
                (records, out) -> {
                    records.sort(order);
                    records.forEach(out::collect);
                });
    }

    static <T> DataStream<List<T>> topK(DataStream<T> input, int k, Recipes.Order<T> order) {
        TypeSerializer<T> serializer =
                input.getType().createSerializer(input.getExecutionConfig().getSerializerConfig());
        AtTheEnd.Step<PriorityQueue<T>, T> offer =
                (heap, record) -> {
                    if (heap.size() < k || order.compare(record, heap.element()) > 0) {
                        heap.add(serializer.copy(record));
                        if (heap.size() > k) {
                            heap.remove();
                        }
                    }
                };
        DataStream<T> best =
                AtTheEnd.fold(
                        input,
                        input.getParallelism(),
                        input.getType(),
                        () -> new PriorityQueue<T>(order),
                        offer,
                        (heap, out) -> heap.forEach(out::collect));
        return AtTheEnd.fold(
                best,
                1,
                Types.LIST(input.getType()),
                () -> new PriorityQueue<T>(order),
                offer,
                (heap, out) -> out.collect(heap.stream().sorted(order.reversed()).toList()));
    }

    /** Each subtask keeps count, mean and squared deviations, and one merges them. */
    static DataStream<double[]> meanAndVariance(DataStream<Long> input) {
        TypeInformation<double[]> type = PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO;
        DataStream<double[]> partials =
                AtTheEnd.fold(
                        input,
                        input.getParallelism(),
                        type,
                        () -> new double[3],
                        (moments, value) -> merge(moments, 1, (double) value, 0),
                        (moments, out) -> out.collect(moments));
        return AtTheEnd.fold(
                partials,
                1,
                type,
                () -> new double[3],
                (moments, other) -> merge(moments, other[0], other[1], other[2]),
                (moments, out) -> out.collect(moments));
    }

    /** Each subtask fills the sketch that the recipe uses, and one merges them. */
    static DataStream<double[]> quantiles(DataStream<Long> input, double[] probabilities) {
        Quantiles<Long> function = new Quantiles<>(probabilities);
        DataStream<QuantileSketch> partials =
                AtTheEnd.fold(
                        input,
                        input.getParallelism(),
                        TypeInformation.of(QuantileSketch.class),
                        function::createAccumulator,
                        (sketch, value) -> function.add(value, sketch),
                        (sketch, out) -> out.collect(sketch));
        return AtTheEnd.fold(
                partials,
                1,
                PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO,
                function::createAccumulator,
                function::merge,
                (sketch, out) -> out.collect(function.getResult(sketch)));
    }

    private static void merge(double[] moments, double count, double mean, double squares) {
        double delta = mean - moments[1];
        double share = count / (moments[0] + count);
        moments[2] += squares + delta * delta * moments[0] * share;
        moments[1] += delta * share;
        moments[0] += count;
    }

    static final class WithSubtask<T> extends RichMapFunction<T, Tuple2<Integer, T>> {
        private static final long serialVersionUID = 1L;

        private final Tuple2<Integer, T> pair = new Tuple2<>();

        @Override
        public void open(OpenContext context) {
            pair.f0 = getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        }

        @Override
        public Tuple2<Integer, T> map(T record) {
            pair.f1 = record;
            return pair;
        }
    }

    private static final class RunningTotal<T>
            implements MapFunction<Tuple2<Integer, T>, Tuple2<Integer, T>> {
        private static final long serialVersionUID = 1L;

        private final ReduceFunction<T> sum;
        private transient @Nullable T total;

        RunningTotal(ReduceFunction<T> sum) {
            this.sum = sum;
        }

        @Override
        public Tuple2<Integer, T> map(Tuple2<Integer, T> pair) throws Exception {
            total = total == null ? pair.f1 : sum.reduce(total, pair.f1);
            pair.f1 = total;
            return pair;
        }
    }
}
