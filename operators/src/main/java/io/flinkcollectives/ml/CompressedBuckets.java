package io.flinkcollectives.ml;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Request;
import io.flinkcollectives.streaming.RoundContext;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Deals a plan's stretches out to two lanes, so that one has the wire while the other codes. */
final class CompressedBuckets<A> {
    static final int LANES = 2;

    /** The values in a message: few enough that the links' loads even out. */
    private static final long PART = 16 << 10;

    /** Bounds that keep a stretch in the cache, unless the user asks for larger buckets. */
    private static final int MIN_STRETCH = 128 << 10;

    private static final int USUAL_MAX_STRETCH = 512 << 10;
    private static final int MAX_STRETCH = 16 << 20;

    private final Precision<A> precision;
    private final ErrorFeedback feedback;
    private final long modelLength;
    private final List<Stretch> stretches = new ArrayList<>();

    /** Each bucket's first stretch, and at last their number. */
    private final int[] firsts;

    private final List<CompressedSum<A>> sums = new ArrayList<>();
    private List<JvmTiers> lanes = List.of();
    private @Nullable Buffer<A> errors;

    CompressedBuckets(
            Precision<A> precision,
            ErrorFeedback feedback,
            List<Bucket<A>> buckets,
            long[] starts,
            long bucketBytes,
            JvmTiers tiers) {
        this.precision = precision;
        this.feedback = feedback;
        this.modelLength = starts[starts.length - 1];
        checkArgument(
                modelLength < Integer.MAX_VALUE,
                "Compression takes fewer than 2^31 values, but there are %s. Use several"
                        + " aggregators.",
                modelLength);
        this.firsts = new int[buckets.size() + 1];
        long usual =
                Math.max(
                        MIN_STRETCH,
                        Math.min(USUAL_MAX_STRETCH, PART * tiers.jvms() * tiers.maxSlices()));
        int maxLength =
                (int) Math.max(usual, Math.min(MAX_STRETCH, bucketBytes / precision.bytes()));
        for (int i = 0; i < buckets.size(); i++) {
            stretches.addAll(
                    Stretch.cut(
                            buckets.get(i).members(), starts, maxLength, feedback.coding(), tiers));
            firsts[i + 1] = stretches.size();
        }
        for (int lane = 0; lane < Math.min(LANES, stretches.size()); lane++) {
            sums.add(new CompressedSum<>(precision, feedback.coding(), tiers, stretches));
        }
    }

    /** Precedes each aggregation. */
    void begin(RoundContext context, List<JvmTiers> itsLanes) {
        lanes = itsLanes;
        errors = feedback.errors(context, precision, (int) modelLength);
    }

    List<Request> start(int bucket, List<Buffer<A>> tensors, double factor) {
        List<Request> steps = new ArrayList<>();
        for (int i = firsts[bucket]; i < firsts[bucket + 1]; i++) {
            sums.get(i % LANES)
                    .start(
                            stretches.get(i),
                            lanes.get(i % LANES),
                            tensors,
                            factor,
                            requireNonNull(errors),
                            steps);
        }
        return steps;
    }
}
