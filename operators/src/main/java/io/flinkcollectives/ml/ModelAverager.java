package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.streaming.RoundContext;
import java.io.IOException;
import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;

/**
 * Local SGD: ranks train their own copies of a model, and average them every so many steps,
 * weighted by the examples that each has seen since. Its counts are checkpointed.
 *
 * <pre>{@code
 * private final ModelAverager<float[]> averager = ModelAverager.ofFloats("averager", 16);
 * ...
 * train(model, batch);
 * averager.step(context, model, batch.size());
 * }</pre>
 *
 * @param <A> the type of a tensor, as in {@link TensorAggregator}
 */
public final class ModelAverager<A> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final TensorAggregator<A> aggregator;
    private final int period;
    private final ValueStateDescriptor<Long> steps;
    private final ValueStateDescriptor<Long> examples;

    private ModelAverager(TensorAggregator<A> aggregator, String stateName, int period) {
        checkArgument(period > 0, "The period must be positive, but is %s", period);
        this.aggregator = aggregator;
        this.period = period;
        this.steps = new ValueStateDescriptor<>(stateName + ".steps", Types.LONG);
        this.examples = new ValueStateDescriptor<>(stateName + ".examples", Types.LONG);
    }

    /**
     * Averages every {@code period} steps. The names of its states start with {@code stateName}.
     */
    public static ModelAverager<float[]> ofFloats(String stateName, int period) {
        return new ModelAverager<>(TensorAggregator.ofFloats(), stateName, period);
    }

    /** As {@link #ofFloats}. */
    public static ModelAverager<double[]> ofDoubles(String stateName, int period) {
        return new ModelAverager<>(TensorAggregator.ofDoubles(), stateName, period);
    }

    /** As {@link #ofFloats}, for the buffers of {@link TensorAggregator#ofFloatBuffers}. */
    public static ModelAverager<Buffer<float[]>> ofFloatBuffers(String stateName, int period) {
        return new ModelAverager<>(TensorAggregator.ofFloatBuffers(), stateName, period);
    }

    /** As {@link #ofFloatBuffers}. */
    public static ModelAverager<Buffer<double[]>> ofDoubleBuffers(String stateName, int period) {
        return new ModelAverager<>(TensorAggregator.ofDoubleBuffers(), stateName, period);
    }

    /**
     * Counts a local step, and averages the model in place if that ends a period. All ranks count
     * the same number of steps, those without examples too.
     *
     * @return whether a period has ended
     */
    public boolean step(RoundContext context, List<A> model, long examplesInStep)
            throws IOException {
        add(examples(context), TensorAggregator.checkExamples(examplesInStep));
        boolean due = add(context.groupState(steps), 1) >= period;
        if (due) {
            averageNow(context, model);
        }
        return due;
    }

    /**
     * Ends the period early, as at the end of training. If no rank has had an example in it, the
     * models stay as they are.
     *
     * @return the examples of all ranks in the period
     */
    public long averageNow(RoundContext context, List<A> model) throws IOException {
        long total = aggregator.average(context, model, add(examples(context), 0));
        examples(context).clear();
        context.groupState(steps).clear();
        return total;
    }

    private ValueState<Long> examples(RoundContext context) {
        return context.rankState(examples, Math::addExact);
    }

    private static long add(ValueState<Long> counter, long amount) throws IOException {
        long sum = Math.addExact(Objects.requireNonNullElse(counter.value(), 0L), amount);
        counter.update(sum);
        return sum;
    }
}
