package io.flinkcollectives.ml;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkNotNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.RoundContext;
import java.io.Serializable;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.Stream;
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
 * same. Each rank needs its own, and all ranks give tensors of the same lengths. A tensor that all
 * list several times, as for tied weights, is aggregated once.
 *
 * @param <A> the type of a tensor: {@code float[]}, {@code double[]}, or a {@link Buffer} of either
 */
public final class TensorAggregator<A> implements Serializable {
    private static final long serialVersionUID = 1L;

    /** Large enough to hide a call's cost, and small enough to stay in the cache. */
    private static final long DEFAULT_BUCKET_BYTES = 512 << 10;

    private static final long MAX_BUCKET_BYTES = 1 << 30;

    private final Precision<?> precision;
    private final long bucketBytes;

    /** Null at full precision. */
    private final @Nullable ErrorFeedback errorFeedback;

    private transient @Nullable BucketPlan<?> plan;
    private transient @Nullable Aggregation<A> last;

    /**
     * Overlapped buckets start at other times on each rank. On a communicator of their own, they
     * cannot be matched with another aggregator's, or with the caller's own calls.
     */
    private transient @Nullable Map<Communicator, Communicator> duplicates;

    private transient @Nullable Map<Communicator, JvmTiers> tiers;

    private TensorAggregator(
            Precision<?> precision, long bucketBytes, @Nullable ErrorFeedback errorFeedback) {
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

    /**
     * Takes buffers, which may be strided, and may view a framework's own tensors off the heap.
     * Make each once, and keep it.
     */
    public static TensorAggregator<Buffer<float[]>> ofFloatBuffers() {
        return new TensorAggregator<>(FloatPrecision.INSTANCE, DEFAULT_BUCKET_BYTES, null);
    }

    /** As {@link #ofFloatBuffers}. */
    public static TensorAggregator<Buffer<double[]>> ofDoubleBuffers() {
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
        return with(Coding.BFLOAT16, stateName);
    }

    /**
     * As {@link #withBfloat16}, but sends one byte a value, and a scale for each block of 128. A
     * value's error depends on the largest in its block, so a small one may take several steps to
     * arrive.
     */
    public TensorAggregator<A> withInt8(String stateName) {
        return with(Coding.INT8, stateName);
    }

    private TensorAggregator<A> with(Coding coding, String stateName) {
        checkNotNull(stateName, "The error feedback needs a state name");
        return new TensorAggregator<>(precision, bucketBytes, new ErrorFeedback(coding, stateName));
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

    /** Drops the error feedback, as when the model changes its shape. */
    public void clearErrorFeedback(RoundContext context) {
        if (errorFeedback != null) {
            errorFeedback.state(context, precision).clear();
        }
    }

    static long checkExamples(long examples) {
        if (examples < 0) {
            throw new IllegalArgumentException("examples must not be negative, but is " + examples);
        }
        return examples;
    }

    static void checkOneGroup(Communicator communicator) {
        checkArgument(
                communicator.local().equals(communicator),
                "An aggregator needs one group, and not an inter-communicator. Pass its local() or"
                        + " merge().");
    }

    private Aggregation<A> begin(
            Communicator communicator,
            @Nullable RoundContext context,
            List<A> tensors,
            long examples,
            boolean overlaps) {
        checkOneGroup(communicator);
        checkState(
                last == null || last.isFinished(),
                "Finish this aggregator's last aggregation before the next");
        if (examples > Long.MAX_VALUE / communicator.size()) {
            throw new IllegalArgumentException(
                    "examples is " + examples + ", so the total of all ranks may not fit a long");
        }
        checkArgument(
                errorFeedback == null || context != null,
                "Compression keeps its error feedback in rank state, so pass the RoundContext and"
                        + " not a Communicator");
        Communicator own = overlaps ? duplicate(communicator) : communicator;
        JvmTiers crossed = errorFeedback == null || tiers(own).jvms() == 1 ? null : tiers(own);
        if (plan == null || !plan.adopt(tensors, own.size())) {
            plan =
                    new BucketPlan<>(
                            precision, tensors, bucketBytes, errorFeedback, crossed, own.size());
        }
        if (crossed != null) {
            plan.compressOn(
                    Stream.iterate(own, this::duplicate)
                            .limit(CompressedBuckets.LANES)
                            .map(this::tiers)
                            .toList(),
                    requireNonNull(context));
        }
        last = new Aggregation<>(own, plan, examples, overlaps);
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
}
