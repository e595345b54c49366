package io.flinkcollectives.ml;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A sum or an average that is under way, so that communication overlaps the backward pass.
 *
 * <p>Call {@link #ready} as each tensor is computed, and {@link #finish} before the round ends.
 * Ranks may mark their tensors in different orders, but then make no other collective call in
 * between.
 *
 * @param <A> {@code float[]} or {@code double[]}
 */
public final class Aggregation<A> {
    /** The weight of every rank in a plain sum. */
    static final long UNWEIGHTED = -1;

    private final Communicator communicator;
    private final BucketPlan<A> plan;
    private final List<A> tensors;
    private final @Nullable A errors;
    private final long examples;

    /** The examples and the plan's fingerprint, summed over the ranks before any bucket starts. */
    private final long[] header;

    private final List<Request> requests = new ArrayList<>();
    private @Nullable Request headerRequest;
    private int started;
    private boolean finished;

    Aggregation(
            Communicator communicator,
            BucketPlan<A> plan,
            List<A> tensors,
            @Nullable A errors,
            long examples,
            boolean overlaps) {
        this.communicator = communicator;
        this.plan = plan;
        this.tensors = tensors;
        this.errors = errors;
        this.examples = examples;
        this.header = new long[] {Math.max(0, examples), fingerprint()};
        Arrays.fill(plan.ready, false);
        this.headerRequest = Bucket.reduce(communicator, Buffer.of(header), Ops.sum(), !overlaps);
    }

    /**
     * Hands over the tensor at this index of the list, which must be left alone until {@link
     * #finish}. A bucket starts when its tensors are ready and the buckets before it have started.
     */
    public void ready(int tensor) {
        checkState(!finished, "The aggregation has finished");
        if (tensor < 0 || tensor >= plan.ready.length || plan.ready[tensor]) {
            throw new IllegalArgumentException(
                    "Tensor "
                            + tensor
                            + " is out of range for "
                            + plan.ready.length
                            + " tensors, or was ready already");
        }
        plan.ready[tensor] = true;
        while (started < plan.buckets.size() && isReady(plan.buckets.get(started)) && hasWeight()) {
            Bucket<A> bucket = plan.buckets.get(started++);
            bucket.pack(tensors, factor(), errors);
            requests.add(requireNonNull(bucket.reduce(communicator, tensors, false)));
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
                    requests.get(i).await();
                } else {
                    bucket.pack(tensors, factor(), errors);
                    bucket.reduce(communicator, tensors, true);
                }
                bucket.unpack(tensors);
            }
        }
        return header[0];
    }

    boolean isFinished() {
        return finished;
    }

    private boolean isReady(Bucket<A> bucket) {
        int[] members = bucket.members();
        // From the end, where the tensors that are still missing usually are.
        int member = members.length - 1;
        while (member >= 0 && plan.ready[members[member]]) {
            member--;
        }
        return member < 0;
    }

    /** Waits for the header, and tells whether there is anything to aggregate. */
    private boolean hasWeight() {
        if (headerRequest != null) {
            headerRequest.await();
            headerRequest = null;
        }
        if (header[1] != fingerprint() * communicator.size()) {
            throw new CollectiveException(
                    "The ranks disagree on the tensors' lengths, on the aggregator's settings, or"
                            + " on sum and average. Rank "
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
