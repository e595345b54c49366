package io.flinkcollectives.streaming;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.streaming.internal.graph.DirectGraph;
import io.flinkcollectives.streaming.internal.graph.GroupInput;
import io.flinkcollectives.streaming.internal.graph.RouteChoice;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.program.Label;
import io.flinkcollectives.streaming.internal.program.LabelledReduction;
import io.flinkcollectives.streaming.internal.program.Reduction;
import io.flinkcollectives.streaming.internal.program.Total;
import io.flinkcollectives.streaming.internal.program.ZipWithIndex;
import io.flinkcollectives.streaming.internal.recipes.BatchSort;
import io.flinkcollectives.streaming.internal.recipes.MeanAndVariance;
import io.flinkcollectives.streaming.internal.recipes.Quantiles;
import io.flinkcollectives.streaming.internal.recipes.SampleSort;
import io.flinkcollectives.streaming.internal.recipes.TopK;
import io.flinkcollectives.streaming.internal.recipes.TopKFilter;
import java.io.Serializable;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.util.function.SerializableFunction;

/**
 * Common global results in one line, over the whole input or over each round.
 *
 * <pre>{@code
 * DataStream<String> sorted = Recipes.sort(words, String::compareTo);
 * DataStream<Tuple2<String, Long>> numbered = Recipes.zipWithIndex(sorted);
 * }</pre>
 *
 * <p>The forms that take a {@link CollectiveStream} say which round and window each result belongs
 * to, and honour its {@code sideOutputLateData} and {@code cumulative}.
 *
 * <p>The forms without {@link Rounds} also run in BATCH mode. {@code uid}, {@code name} and the
 * like on a result reach all the operators behind it.
 */
public final class Recipes {
    private Recipes() {}

    /**
     * A comparator that can be sent to the cluster. A lambda or a method reference is one, but what
     * {@link Comparator#comparing} returns is not: use {@link #by} for that.
     *
     * @param <T> the type of the records
     */
    @FunctionalInterface
    public interface Order<T> extends Comparator<T>, Serializable {
        /** Orders records by a key's natural order. */
        static <T, K extends Comparable<? super K>> Order<T> by(
                SerializableFunction<? super T, ? extends K> key) {
            return (left, right) -> key.apply(left).compareTo(key.apply(right));
        }

        @Override
        default Order<T> reversed() {
            return (left, right) -> compare(right, left);
        }
    }

    /**
     * What {@link #meanAndVariance} emits. Without records, the mean and the variance are NaN.
     *
     * @param count the number of records
     * @param mean their mean
     * @param variance their population variance, which divides by the count
     */
    public record Moments(long count, double mean, double variance) {
        /** Returns the unbiased estimate, which divides by the count less one. */
        public double sampleVariance() {
            return variance * count / (count - 1);
        }
    }

    private static final class ToMoments<N extends Number> extends MeanAndVariance<N, Moments> {
        private static final long serialVersionUID = 1L;

        @Override
        protected Moments result(long count, double mean, double variance) {
            return new Moments(count, mean, variance);
        }
    }

    /** Pairs each record with its index: dense, from 0, by rank and then by arrival. */
    public static <T> SingleOutputStreamOperator<Tuple2<T, Long>> zipWithIndex(
            DataStream<T> input) {
        return zipWithIndex(input, Rounds.endOfInput());
    }

    /** As {@link #zipWithIndex(DataStream)}, from 0 in each round. */
    public static <T> SingleOutputStreamOperator<Tuple2<T, Long>> zipWithIndex(
            DataStream<T> input, Rounds<? super T> rounds) {
        return CollectiveStream.readyMade(
                "zipWithIndex",
                Collectives.on(input, rounds).group,
                new ZipWithIndex<>(input.getType(), false),
                Types.TUPLE(input.getType(), Types.LONG));
    }

    /** As {@link #zipWithIndex(DataStream, Rounds)}, with each result's round. */
    public static <T> SingleOutputStreamOperator<RoundResult<Tuple2<T, Long>>> zipWithIndex(
            CollectiveStream<T> input) {
        TypeInformation<T> type = input.group.type();
        return labelled(
                "zipWithIndex",
                input.group,
                new ZipWithIndex<>(type, input.cumulative),
                Types.TUPLE(type, Types.LONG));
    }

    /**
     * Sorts all records: each rank emits a near-equal range in order, and rank 0 the smallest.
     * Equal records keep their order, by rank and then by arrival. What does not fit the heap
     * spills.
     */
    public static <T> SingleOutputStreamOperator<T> sort(
            DataStream<T> input, Order<? super T> order) {
        return RouteChoice.isBatch(input)
                ? BatchSort.of(input, clean(input, order)).name("sort")
                : sort(input, Rounds.endOfInput(), order);
    }

    /** As {@link #sort(DataStream, Order)}, for each round. */
    public static <T> SingleOutputStreamOperator<T> sort(
            DataStream<T> input, Rounds<? super T> rounds, Order<? super T> order) {
        return sort(
                Collectives.on(input, rounds),
                order,
                (round, window, record) -> record,
                input.getType());
    }

    /** As {@link #sort(DataStream, Rounds, Order)}, with each result's round. */
    public static <T> SingleOutputStreamOperator<RoundResult<T>> sort(
            CollectiveStream<T> input, Order<? super T> order) {
        return sort(input, order, RoundResult::new, RoundResult.typeOf(input.group.type()));
    }

    private static <T, R> SingleOutputStreamOperator<R> sort(
            CollectiveStream<T> input,
            Order<? super T> order,
            Label<T, R> label,
            TypeInformation<R> resultType) {
        checkArgument(
                !input.cumulative, "cumulative() works on reductions and scans, but not on sort");
        return DirectGraph.single(
                "sort",
                input.group,
                new SampleSort<>(input.group.type(), clean(input.group.input(), order), label),
                resultType);
    }

    /**
     * Emits one list of the k greatest records, the greatest first, on rank 0. Among equal records
     * the lower rank wins, and then the earlier.
     */
    public static <T> SingleOutputStreamOperator<List<T>> topK(
            DataStream<T> input, int k, Order<? super T> order) {
        return TopKFilter.topK(input, k, clean(input, order)).name("topK");
    }

    /** As {@link #topK(DataStream, int, Order)}, for each round. */
    public static <T> SingleOutputStreamOperator<List<T>> topK(
            DataStream<T> input, Rounds<? super T> rounds, int k, Order<? super T> order) {
        return Collectives.on(input, rounds)
                .reduce(new TopK<>(input.getType(), k, clean(input, order)), 0)
                .name("topK");
    }

    /** As {@link #topK(DataStream, Rounds, int, Order)}, with each result's round. */
    public static <T> SingleOutputStreamOperator<RoundResult<List<T>>> topK(
            CollectiveStream<T> input, int k, Order<? super T> order) {
        return labelled(
                "topK",
                input,
                new TopK<>(input.group.type(), k, clean(input.group.input(), order)));
    }

    /**
     * Emits one array with the quantile for each probability, on rank 0, or NaNs without records.
     * Each is within 0.1% of the value at index {@code floor(p * (count - 1))} of the sorted
     * records. The minimum and the maximum are exact. A NaN fails the job.
     */
    public static <N extends Number> SingleOutputStreamOperator<double[]> quantiles(
            DataStream<N> input, double... probabilities) {
        return quantiles(input, Rounds.endOfInput(), probabilities);
    }

    /** As {@link #quantiles(DataStream, double...)}, for each round. */
    public static <N extends Number> SingleOutputStreamOperator<double[]> quantiles(
            DataStream<N> input, Rounds<? super N> rounds, double... probabilities) {
        return Collectives.on(input, rounds)
                .reduce(new Quantiles<N>(probabilities), 0)
                .name("quantiles");
    }

    /** As {@link #quantiles(DataStream, Rounds, double...)}, with each result's round. */
    public static <N extends Number> SingleOutputStreamOperator<RoundResult<double[]>> quantiles(
            CollectiveStream<N> input, double... probabilities) {
        return labelled("quantiles", input, new Quantiles<N>(probabilities));
    }

    /** Emits the count, mean and variance of all records, once, on rank 0. */
    public static <N extends Number> SingleOutputStreamOperator<Moments> meanAndVariance(
            DataStream<N> input) {
        return meanAndVariance(input, Rounds.endOfInput());
    }

    /** As {@link #meanAndVariance(DataStream)}, for each round. */
    public static <N extends Number> SingleOutputStreamOperator<Moments> meanAndVariance(
            DataStream<N> input, Rounds<? super N> rounds) {
        return Collectives.on(input, rounds).reduce(new ToMoments<N>(), 0).name("meanAndVariance");
    }

    /** As {@link #meanAndVariance(DataStream, Rounds)}, with each result's round. */
    public static <N extends Number>
            SingleOutputStreamOperator<RoundResult<Moments>> meanAndVariance(
                    CollectiveStream<N> input) {
        return labelled("meanAndVariance", input, new ToMoments<N>());
    }

    private static <T, ACC, R> SingleOutputStreamOperator<RoundResult<R>> labelled(
            String name, CollectiveStream<T> input, AggregateFunction<T, ACC, R> function) {
        TypeInformation<ACC> folds = input.accumulatorType(function);
        return labelled(
                name,
                input.group.fold(RecordFold.of(function), folds),
                Total.aggregated(function, folds, 0, input.cumulative),
                input.resultType(function));
    }

    private static <T, M, R> SingleOutputStreamOperator<RoundResult<R>> labelled(
            String name,
            GroupInput<?, T> group,
            Reduction<T, M, R> reduction,
            TypeInformation<R> resultType) {
        return CollectiveStream.readyMade(
                name,
                group,
                new LabelledReduction<T, M, R, RoundResult<R>>(reduction, RoundResult::new),
                RoundResult.typeOf(resultType));
    }

    private static <T> Order<T> clean(DataStream<?> input, Order<T> order) {
        return input.getExecutionEnvironment().clean(requireNonNull(order, "order"));
    }
}
