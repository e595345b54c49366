package io.flinkcollectives.streaming.internal.task;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.streaming.api.operators.AbstractStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.ChainingStrategy;
import org.apache.flink.streaming.api.operators.OneInputStreamOperatorFactory;
import org.apache.flink.streaming.api.operators.StreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.jspecify.annotations.Nullable;

/** Makes an operator on its task. */
public final class OperatorFactory<IN, OUT> extends AbstractStreamOperatorFactory<OUT>
        implements OneInputStreamOperatorFactory<IN, OUT> {
    private static final long serialVersionUID = 1L;

    /** An operator's constructor. */
    @FunctionalInterface
    public interface Maker<IN, OUT> extends Serializable {
        TaskOperator<IN, OUT> make(StreamOperatorParameters<OUT> parameters);
    }

    private final Class<?> type;
    private final Maker<IN, OUT> maker;
    private transient @Nullable Runnable check;

    public OperatorFactory(Class<?> type, Maker<IN, OUT> maker) {
        this.type = type;
        this.maker = maker;
        this.chainingStrategy = ChainingStrategy.ALWAYS;
    }

    /**
     * Runs a check when Flink generates the graph, and the job's settings and sources are final.
     */
    public OperatorFactory<IN, OUT> checkedBy(Runnable lateCheck) {
        check = lateCheck;
        return this;
    }

    /** Flink has no hook for such a check, but it offers the output type at that moment. */
    @Override
    public boolean isOutputTypeConfigurable() {
        return check != null;
    }

    @Override
    public void setOutputType(TypeInformation<OUT> outputType, ExecutionConfig config) {
        requireNonNull(check).run();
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
