package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Request;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A sum or an average that is under way, so that communication overlaps the backward pass.
 *
 * <p>Call {@link #ready} as each tensor is computed, and {@link #finish} before the round ends.
 * Ranks may mark their tensors in different orders, and make other collective calls meanwhile.
 *
 * @param <A> {@code float[]} or {@code double[]}
 */
public final class Aggregation<A> {
    /** The weight of every rank in a plain sum. */
    static final long UNWEIGHTED = -1;

    private final Communicator communicator;
    private final @Nullable JvmTiers tiers;
    private final BucketPlan<A> plan;
    private final List<A> tensors;
    private final @Nullable A errors;
    private final long examples;

    /** The examples and the plan's fingerprint, summed over the ranks before any bucket starts. */
    private final long[] header;

    private final List<List<Request>> requests = new ArrayList<>();
    private List<Request> headerRequests;
    private int started;
    private boolean finished;

    Aggregation(
            Communicator communicator,
            @Nullable JvmTiers tiers,
            BucketPlan<A> plan,
            List<A> tensors,
            @Nullable A errors,
            long examples,
            boolean overlaps) {
        this.communicator = communicator;
        this.tiers = tiers;
        this.plan = plan;
        this.tensors = tensors;
        this.errors = errors;
        this.examples = examples;
        this.header = new long[] {Math.max(0, examples), fingerprint()};
        plan.clearMarks();
        this.headerRequests = Bucket.sum(communicator, Buffer.of(header), !overlaps);
    }

    /**
     * Hands over the tensor at this index of the list, which must be left alone until {@link
     * #finish}. A bucket starts when its tensors are ready and the buckets before it have started.
     */
    public void ready(int tensor) {
        checkState(!finished, "The aggregation has finished");
        plan.markReady(tensor);
        while (started < plan.buckets.size()
                && plan.isReady(plan.buckets.get(started))
                && hasWeight()) {
            Bucket<A> bucket = plan.buckets.get(started++);
            bucket.pack(tensors, factor());
            requests.add(bucket.start(communicator, tiers, tensors, errors, false));
        }
    }

    /**
     * Takes the remaining tensors as ready, and waits until all hold the result.
     *
     * @return the examples of all ranks, or 0 for a sum
     */
    public long finish() {
        checkState(!finished, "The aggregation has finished");
        finished = true;
        if (hasWeight()) {
            for (int i = 0; i < plan.buckets.size(); i++) {
                Bucket<A> bucket = plan.buckets.get(i);
                if (i < started) {
                    requests.get(i).forEach(Request::await);
                } else {
                    bucket.pack(tensors, factor());
                    bucket.start(communicator, tiers, tensors, errors, true);
                }
                bucket.unpack(tensors);
            }
        }
        return header[0];
    }

    boolean isFinished() {
        return finished;
    }

    /** Waits for the header, and tells whether there is anything to aggregate. */
    private boolean hasWeight() {
        headerRequests.forEach(Request::await);
        headerRequests = List.of();
        if (header[1] != fingerprint() * communicator.size()) {
            throw new CollectiveException(
                    "The ranks disagree on the tensors' lengths or ties, on the aggregator's"
                            + " settings, or on sum and average. Rank "
                            + communicator.rank()
                            + " has "
                            + tensors.size()
                            + " tensors with "
                            + plan.starts[tensors.size()]
                            + " values.");
        }
        return examples == UNWEIGHTED || header[0] > 0;
    }

    private long fingerprint() {
        return examples == UNWEIGHTED ? plan.fingerprint() : ~plan.fingerprint();
    }

    private double factor() {
        return examples == UNWEIGHTED ? 1 : (double) examples / header[0];
    }
}
