package io.flinkcollectives.streaming.internal.graph;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.streaming.api.transformations.SideOutputTransformation;
import org.apache.flink.streaming.api.transformations.UnionTransformation;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;
import org.apache.flink.util.OutputTag;

/**
 * Gives a collective's operators their input's parallelism, also where the adaptive batch scheduler
 * picks that as the job runs. It picks one for all that forward edges join. A STREAMING job gets no
 * such edge, which would change its generated IDs.
 */
public final class Parallelism {
    private Parallelism() {}

    /** Returns a group's size: its input's, or the job's default behind a partitioner. */
    static int after(DataStream<?> input) {
        return isPartitioned(input.getTransformation())
                ? input.getExecutionEnvironment().getParallelism()
                : input.getParallelism();
    }

    private static boolean isPartitioned(Transformation<?> step) {
        return step instanceof UnionTransformation
                ? step.getInputs().stream().anyMatch(Parallelism::isPartitioned)
                : Placement.repartitions(step);
    }

    /** Adds an operator whose subtask i reads subtask i of the input. */
    public static <T, S extends DataStream<?>> S ofInput(
            DataStream<T> input, Function<DataStream<T>, S> operator) {
        Transformation<T> from = input.getTransformation();
        if (from instanceof UnionTransformation || Placement.repartitions(from)) {
            S added = operator.apply(input);
            added.getTransformation().setParallelism(after(input), from.isParallelismConfigured());
            return added;
        }
        AtomicReference<S> added = new AtomicReference<>();
        added.set(
                operator.apply(
                        inBatch(
                                input,
                                () ->
                                        requireNonNull(added.get()).getParallelism()
                                                        == producer(from).getParallelism()
                                                ? forward(from)
                                                : from)));
        S result = requireNonNull(added.get());
        result.getTransformation()
                .setParallelism(from.getParallelism(), producer(from).isParallelismConfigured());
        return result;
    }

    /** Adds a forward edge that carries nothing, from an operator to this stream's reader. */
    public static <T> DataStream<T> tied(DataStream<T> stream, Transformation<?> operator) {
        OutputTag<T> nothing = new OutputTag<>("parallelism", stream.getType());
        return inBatch(
                stream,
                () ->
                        new UnionTransformation<>(
                                List.of(
                                        stream.getTransformation(),
                                        forward(
                                                new SideOutputTransformation<>(
                                                        operator, nothing)))));
    }

    /**
     * Flink chains an operator of parallelism 1, such as the sink of {@code executeAndCollect}, to
     * one that has a default of 1. That would fix the parallelism of the group and of its source.
     */
    static void unchainSingleReaders(DataStream<?> result) {
        Transformation<?> last = result.getTransformation();
        if (last.isParallelismConfigured()
                || last.getParallelism() != 1
                || !RouteChoice.isBatch(result)) {
            return;
        }
        for (Transformation<?> step : result.getExecutionEnvironment().getTransformations()) {
            if (step instanceof PhysicalTransformation<?> reader
                    && reader.isParallelismConfigured()
                    && reader.getParallelism() == 1
                    && Placement.forwardPath(reader).stream()
                            .skip(1)
                            .takeWhile(before -> !producer(before).isParallelismConfigured())
                            .anyMatch(last::equals)) {
                reader.setChainingStrategy(ChainingStrategy.HEAD);
            }
        }
    }

    public static void copy(Transformation<?> from, Transformation<?> to) {
        to.setParallelism(from.getParallelism(), from.isParallelismConfigured());
    }

    /** Looks through the steps that claim a configured parallelism, whatever their input has. */
    private static Transformation<?> producer(Transformation<?> step) {
        return step instanceof SideOutputTransformation
                        || (step instanceof PartitionTransformation
                                && !Placement.repartitions(step))
                ? producer(step.getInputs().get(0))
                : step;
    }

    private static <T> DataStream<T> inBatch(
            DataStream<T> stream, Supplier<Transformation<T>> instead) {
        Transformation<T> plain = stream.getTransformation();
        return new DataStream<>(
                stream.getExecutionEnvironment(),
                new Deferred<>(plain, () -> RouteChoice.isBatch(stream) ? instead.get() : plain));
    }

    private static <T> Transformation<T> forward(Transformation<T> from) {
        return new PartitionTransformation<>(from, new ForwardPartitioner<>());
    }
}
