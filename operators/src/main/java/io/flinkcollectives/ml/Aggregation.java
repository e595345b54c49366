package io.flinkcollectives.ml;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Request;
import java.util.ArrayList;
import java.util.List;

/**
 * A sum or an average that is under way, so that communication overlaps the backward pass.
 *
 * <p>Call {@link #ready} as each tensor is computed, and {@link #finish} before the round ends.
 * Ranks may mark their tensors in different orders, and make other collective calls meanwhile.
 *
 * @param <A> the type of a tensor
 */
@SuppressWarnings("UnusedTypeParameter") // Programs name it.
public final class Aggregation<A> {
    /** The weight of every rank in a plain sum. */
    static final long UNWEIGHTED = -1;

    private final Communicator communicator;
    private final BucketPlan<?> plan;
    private final long examples;

    /** The examples and the plan's fingerprint, summed over the ranks before any bucket starts. */
    private final long[] header;

    private final List<Request> requests = new ArrayList<>();
    private List<Request> headerRequests;
    private int started;
    private boolean finished;

    Aggregation(Communicator communicator, BucketPlan<?> plan, long examples, boolean overlaps) {
        this.communicator = communicator;
        this.plan = plan;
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
        while (started < plan.buckets.size() && plan.isReady(started) && hasWeight()) {
            requests.addAll(plan.start(started++, communicator, factor(), false));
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
            int ended = 0;
            try {
                for (; started < plan.buckets.size(); started++) {
                    requests.addAll(plan.start(started, communicator, factor(), true));
                    // A bucket that has been summed just now is still in the cache.
                    if (requests.isEmpty()) {
                        plan.end(ended++);
                    }
                }
            } finally {
                awaitRequests();
            }
            while (ended < started) {
                plan.end(ended++);
            }
        }
        return header[0];
    }

    /**
     * Awaits all even after a failure, so that the caller may free its tensors. The last come
     * first, which spares this thread a wake-up for each.
     */
    private void awaitRequests() {
        RuntimeException first = null;
        for (int i = requests.size() - 1; i >= 0; i--) {
            try {
                requests.get(i).await();
            } catch (RuntimeException e) {
                first = e;
            }
        }
        requests.clear();
        if (first != null) {
            throw first;
        }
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
                            + (plan.starts.length - 1)
                            + " tensors with "
                            + plan.starts[plan.starts.length - 1]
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
