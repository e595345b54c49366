package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.RoundContext;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.jspecify.annotations.Nullable;

/**
 * Sums or averages a model's many tensors over all ranks, in place, in a few fused calls.
 *
 * <pre>{@code
 * private final TensorAggregator<float[]> aggregator = TensorAggregator.ofFloats();
 * ...
 * aggregator.average(context, gradients, context.recordCount());
 * }</pre>
 *
 * <p>Keep it in a field of your function: it reuses its buffers while the tensors' lengths stay the
 * same. Each rank needs its own, and all ranks give arrays of the same lengths. An array that all
 * list several times, as for tied weights, is aggregated once.
 *
 * @param <A> {@code float[]} or {@code double[]}
 */
public final class TensorAggregator<A> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Large enough to hide a call's cost, and small enough to stay in the cache. */
    private static final long DEFAULT_BUCKET_BYTES = 512 << 10;

    private static final long MAX_BUCKET_BYTES = 1 << 30;

    private final Precision<A> precision;
    private final long bucketBytes;

    /** Null at full precision. */
    private final @Nullable ValueStateDescriptor<A> errorFeedback;

    private transient @Nullable BucketPlan<A> plan;
    private transient @Nullable Aggregation<A> last;

    /**
     * Overlapped buckets start at other times on each rank. On a communicator of their own, they
     * cannot be matched with another aggregator's, or with the caller's own calls.
     */
    private transient @Nullable Map<Communicator, Communicator> duplicates;

    private transient @Nullable Map<Communicator, JvmTiers> tiers;

    private TensorAggregator(
            Precision<A> precision,
            long bucketBytes,
            @Nullable ValueStateDescriptor<A> errorFeedback) {
        this.precision = precision;
        this.bucketBytes = bucketBytes;
        this.errorFeedback = errorFeedback;
    }

    public static TensorAggregator<float[]> ofFloats() {
        return new TensorAggregator<>(FloatPrecision.INSTANCE, DEFAULT_BUCKET_BYTES, null);
    }

    public static TensorAggregator<double[]> ofDoubles() {
        return new TensorAggregator<>(DoublePrecision.INSTANCE, DEFAULT_BUCKET_BYTES, null);
    }

    /** Returns an aggregator that fuses up to so many bytes of tensors. The default is 512 KiB. */
    public TensorAggregator<A> withBucketBytes(long bytes) {
        checkArgument(
                bytes > 0 && bytes <= MAX_BUCKET_BYTES,
                "A bucket must have from 1 to %s bytes, but has %s",
                MAX_BUCKET_BYTES,
                bytes);
        return new TensorAggregator<>(precision, bytes, errorFeedback);
    }

    /**
     * Returns an aggregator that sends two bytes a value between JVMs. What rounding takes from a
     * JVM's sums is added to its next ones unless those are far smaller, and waits in the rank
     * state of this name. So it needs the methods that take a {@link RoundContext}. Use it for
     * gradients, not for weights.
     */
    public TensorAggregator<A> withBfloat16(String stateName) {
        return new TensorAggregator<>(
                precision, bucketBytes, new ValueStateDescriptor<>(stateName, precision.type()));
    }

    /** Replaces each tensor by its sum over all ranks. */
    public void sum(RoundContext context, List<A> tensors) {
        begin(context.communicator(), context, tensors, Aggregation.UNWEIGHTED, false).finish();
    }

    /** As {@link #sum(RoundContext, List)}, on any intra-communicator. */
    public void sum(Communicator communicator, List<A> tensors) {
        begin(communicator, null, tensors, Aggregation.UNWEIGHTED, false).finish();
    }

    /**
     * Replaces each tensor by its average over all ranks, weighted by their examples. The values of
     * a rank without examples are ignored, even NaN. If no rank has any, nothing changes.
     *
     * @param tensors means over this rank's examples, not sums
     * @return the examples of all ranks
     */
    public long average(RoundContext context, List<A> tensors, long examples) {
        return begin(context.communicator(), context, tensors, checkExamples(examples), false)
                .finish();
    }

    /** As {@link #average(RoundContext, List, long)}, on any intra-communicator. */
    public long average(Communicator communicator, List<A> tensors, long examples) {
        return begin(communicator, null, tensors, checkExamples(examples), false).finish();
    }

    /** Begins a sum of tensors that are yet to be computed. List them in the order of that. */
    public Aggregation<A> startSum(RoundContext context, List<A> tensors) {
        return begin(context.communicator(), context, tensors, Aggregation.UNWEIGHTED, true);
    }

    /** As {@link #startSum(RoundContext, List)}, on any intra-communicator. */
    public Aggregation<A> startSum(Communicator communicator, List<A> tensors) {
        return begin(communicator, null, tensors, Aggregation.UNWEIGHTED, true);
    }

    /** Begins an average of tensors that are yet to be computed. List them in the order of that. */
    public Aggregation<A> startAverage(RoundContext context, List<A> tensors, long examples) {
        return begin(context.communicator(), context, tensors, checkExamples(examples), true);
    }

    /** As {@link #startAverage(RoundContext, List, long)}, on any intra-communicator. */
    public Aggregation<A> startAverage(Communicator communicator, List<A> tensors, long examples) {
        return begin(communicator, null, tensors, checkExamples(examples), true);
    }

    /** Drops the error feedback, as the model changes its shape . */
    public void clearErrorFeedback(RoundContext context) {
        if (errorFeedback != null) {
            context.rankState(errorFeedback, this::addErrors).clear();
        }
    }

    static long checkExamples(long examples) {
        if (examples < 0) {
            throw new IllegalArgumentException("examples must not be negative, but is " + examples);
        }
        return examples;
    }

    private Aggregation<A> begin(
            Communicator communicator,
            @Nullable RoundContext context,
            List<A> tensors,
            long examples,
            boolean overlaps) {
        checkState(
                last == null || last.isFinished(),
                "Finish this aggregator's last aggregation before the next");
        if (examples > Long.MAX_VALUE / communicator.size()) {
            throw new IllegalArgumentException(
                    "examples is " + examples + ", so the total of all ranks may not fit a long");
        }
        checkArgument(
                errorFeedback == null || context != null,
                "bfloat16 keeps its error feedback in rank state, so pass the RoundContext and not"
                        + " a Communicator");
        Communicator own = overlaps ? duplicate(communicator) : communicator;
        JvmTiers ownTiers = errorFeedback == null ? null : tiers(own);
        if (plan == null || !plan.fits(tensors, communicator.size())) {
            plan = new BucketPlan<>(precision, tensors, bucketBytes, ownTiers, communicator.size());
        }
        last =
                new Aggregation<>(
                        own,
                        ownTiers,
                        plan,
                        tensors,
                        errors(context, plan.starts[tensors.size()]),
                        examples,
                        overlaps);
        return last;
    }

    private Communicator duplicate(Communicator communicator) {
        if (duplicates == null) {
            duplicates = new WeakHashMap<>();
        }
        return duplicates.computeIfAbsent(communicator, original -> original.split(0, 0));
    }

    private JvmTiers tiers(Communicator communicator) {
        if (tiers == null) {
            tiers = new WeakHashMap<>();
        }
        return tiers.computeIfAbsent(communicator, JvmTiers::of);
    }

    /** The feedback is owed to the sum, so any rank may bring it. */
    private A addErrors(A sum, A more) {
        for (int i = 0, length = Array.getLength(more); i < length; i++) {
            precision.add(sum, i, precision.get(more, i));
        }
        return sum;
    }

    /** Returns the array that the rank state holds, so changes to it are checkpointed. */
    private @Nullable A errors(@Nullable RoundContext context, long length) {
        if (errorFeedback == null || context == null) {
            return null;
        }
        checkArgument(
                length < Integer.MAX_VALUE,
                "bfloat16 takes fewer than 2^31 values, but there are %s. Use several aggregators.",
                length);
        try {
            ValueState<A> state = context.rankState(errorFeedback, this::addErrors);
            A errors = state.value() == null ? precision.newArray((int) length) : state.value();
            checkArgument(
                    Array.getLength(errors) == length,
                    "The error feedback '%s' is for %s values, but the tensors have %s. Give each"
                            + " model its own state name, or call clearErrorFeedback.",
                    errorFeedback.getName(),
                    Array.getLength(errors),
                    length);
            state.update(errors);
            return errors;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
