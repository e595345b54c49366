package io.flinkcollectives.streaming.internal.task;

import java.io.Serializable;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.api.operators.TwoInputStreamOperatorFactory;

/** Makes an operator on its task. */
public final class OperatorFactory<IN, OUT> extends AbstractStreamOperatorFactory<OUT>
        implements OneInputStreamOperatorFactory<IN, OUT>,
                TwoInputStreamOperatorFactory<IN, IN, OUT> {
    private static final long serialVersionUID = 1L;

    /** An operator's constructor. */
    @FunctionalInterface
    public interface Maker<IN, OUT> extends Serializable {
        TaskOperator<IN, OUT> make(StreamOperatorParameters<OUT> parameters);
    }

    private final Class<?> type;
    private final Maker<IN, OUT> maker;

    public OperatorFactory(Class<?> type, Maker<IN, OUT> maker) {
        this.type = type;
        this.maker = maker;
        this.chainingStrategy = ChainingStrategy.ALWAYS;
    }

    @Override
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T extends StreamOperator<OUT>> T createStreamOperator(
            StreamOperatorParameters<OUT> parameters) {
        return (T) maker.make(parameters);
    }

    @Override
    @SuppressWarnings("rawtypes")
    public Class<? extends StreamOperator> getStreamOperatorClass(ClassLoader classLoader) {
        return type.asSubclass(StreamOperator.class);
    }
}
