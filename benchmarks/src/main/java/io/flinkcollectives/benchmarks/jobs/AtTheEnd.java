package io.flinkcollectives.benchmarks.jobs;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.TimestampedCollector;
import org.apache.flink.streaming.api.transformations.PhysicalTransformation;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.Collector;
import org.apache.flink.util.function.SerializableSupplier;
import org.jspecify.annotations.Nullable;

/** A plain operator that takes in all its records, and emits when its input ends. */
final class AtTheEnd<T, S, R> extends AbstractStreamOperator<R>
        implements OneInputStreamOperator<T, R>, BoundedOneInput {
    private static final long serialVersionUID = 1L;

    /** A {@link BiConsumer} that ships with the job. */
    interface Step<A, B> extends BiConsumer<A, B>, Serializable {}

    private final SerializableSupplier<S> create;
    private final Step<S, T> add;
    private final Step<S, Collector<R>> emit;
    private transient @Nullable S state;

    private AtTheEnd(SerializableSupplier<S> create, Step<S, T> add, Step<S, Collector<R>> emit) {
        this.create = create;
        this.add = add;
        this.emit = emit;
    }

    static <T, S, R> DataStream<R> fold(
            DataStream<T> input,
            int parallelism,
            TypeInformation<R> type,
            SerializableSupplier<S> create,
            Step<S, T> add,
            Step<S, Collector<R>> emit) {
        return chained(input, parallelism, type, new AtTheEnd<>(create, add, emit));
    }

    /** Adds an operator that Flink chains wherever it would chain a function. */
    static <T, R> DataStream<R> chained(
            DataStream<T> input,
            int parallelism,
            TypeInformation<R> type,
            OneInputStreamOperator<T, R> operator) {
        SingleOutputStreamOperator<R> added =
                input.transform("plain", type, operator).setParallelism(parallelism);
        ((PhysicalTransformation<R>) added.getTransformation())
                .setChainingStrategy(ChainingStrategy.ALWAYS);
        return added;
    }

    @Override
    public void open() {
        state = create.get();
    }

    @Override
    public void processElement(StreamRecord<T> element) {
        add.accept(requireNonNull(state), element.getValue());
    }

    @Override
    public void endInput() {
        emit.accept(requireNonNull(state), new TimestampedCollector<>(output));
    }
}
