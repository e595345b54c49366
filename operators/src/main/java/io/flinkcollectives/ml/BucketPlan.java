package io.flinkcollectives.ml;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Request;
import io.flinkcollectives.streaming.RoundContext;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * How tensors of given lengths share buckets, and the marks of the aggregation that is using them.
 * Small tensors fill a bucket in their order, and a large one has its own. An array that is listed
 * several times, as tied weights are, travels once, in its last place.
 */
final class BucketPlan<A> {
    /** Above this part of a bucket, copying a tensor in and out costs more than its own call. */
    private static final int ALONE_ABOVE_ONE_IN = 8;

    /** In the order in which they start, that of their last tensors. */
    final List<Bucket<A>> buckets = new ArrayList<>();

    private final boolean[] ready;

    /** For each tensor, the last place in the list that has its array. */
    private final int[] lastPlaces;

    /** For each last place, how many of its array's places are not ready. */
    private final int[] missing;

    /** The last call's arrays or buffers, which spare most calls the search for ties. */
    private final Object[] given;

    private final TensorAccess<A> access;
    private final @Nullable CompressedBuckets<A> compressed;
    private List<Buffer<A>> tensors;
    private final int ranks;
    private final int[] lengths;
    private final long fingerprint;

    /** Where each tensor starts in the error feedback, and at last its whole length. */
    final long[] starts;

    /**
     * Plans for a list of arrays or of buffers.
     *
     * @param tiers with {@code feedback}, unless the group is in one JVM, where coding saves
     *     nothing
     */
    BucketPlan(
            Precision<A> precision,
            List<?> model,
            long bucketBytes,
            @Nullable ErrorFeedback feedback,
            @Nullable JvmTiers tiers,
            int ranks) {
        this.ranks = ranks;
        this.access = new TensorAccess<>(precision);
        this.given = model.toArray();
        this.tensors = views(model);
        this.lastPlaces = Ties.lastPlaces(given, tensors);
        this.missing = new int[given.length];
        this.lengths = tensors.stream().mapToInt(Buffer::length).toArray();
        this.ready = new boolean[lengths.length];
        this.starts = new long[lengths.length + 1];
        long hash =
                4 * bucketBytes
                        + (feedback == null ? 0 : feedback.coding().words(Codec.TILE) * (1L << 40));
        long capacity = bucketBytes / precision.bytes();
        List<Integer> open = new ArrayList<>();
        long openLength = 0;
        for (int tensor = 0; tensor < lengths.length; tensor++) {
            starts[tensor + 1] = starts[tensor] + lengths[tensor];
            hash =
                    new SplittableRandom(hash + lengths[tensor] + ((long) lastPlaces[tensor] << 32))
                            .nextLong();
            if (lastPlaces[tensor] != tensor) {
                continue;
            }
            if (lengths[tensor] > capacity / ALONE_ABOVE_ONE_IN) {
                addBucket(precision, List.of(tensor));
                continue;
            }
            if (openLength + lengths[tensor] > capacity) {
                addBucket(precision, open);
                open.clear();
                openLength = 0;
            }
            open.add(tensor);
            openLength += lengths[tensor];
        }
        if (!open.isEmpty()) {
            addBucket(precision, open);
        }
        buckets.sort(
                Comparator.comparingInt(bucket -> bucket.members()[bucket.members().length - 1]));
        this.fingerprint = hash;
        this.compressed =
                feedback == null || tiers == null
                        ? null
                        : new CompressedBuckets<>(
                                precision, feedback, buckets, starts, bucketBytes, tiers);
    }

    private void addBucket(Precision<A> precision, List<Integer> places) {
        int[] members = places.stream().mapToInt(Integer::intValue).toArray();
        buckets.add(
                new Bucket<>(
                        precision,
                        members,
                        Arrays.stream(members).map(tensor -> lengths[tensor]).sum()));
    }

    @SuppressWarnings("unchecked")
    private static <A> List<Buffer<A>> views(List<?> model) {
        List<Buffer<A>> views = new ArrayList<>(model.size());
        for (Object tensor : model) {
            checkArgument(tensor != null, "Tensor %s is null", views.size());
            // A slice has no blocks, which an all-reduce would refuse.
            Buffer<?> view =
                    tensor instanceof Buffer<?> buffer
                            ? buffer.slice(0, buffer.length())
                            : Buffer.ofArray(tensor);
            checkArgument(
                    !view.isReadOnly(),
                    "Tensor %s is read-only, so it cannot take the result",
                    views.size());
            views.add((Buffer<A>) view);
        }
        return views;
    }

    /** Takes these tensors for the next aggregation, if they fit the plan. */
    boolean adopt(List<?> model, int groupSize) {
        if (groupSize != ranks || model.size() != given.length) {
            return false;
        }
        Object[] next = model.toArray();
        if (!Arrays.equals(next, given)) {
            List<Buffer<A>> views = views(model);
            if (!Arrays.equals(views.stream().mapToInt(Buffer::length).toArray(), lengths)
                    || !Arrays.equals(Ties.lastPlaces(next, views), lastPlaces)) {
                return false;
            }
            tensors = views;
            System.arraycopy(next, 0, given, 0, next.length);
        }
        return true;
    }

    /** Precedes each aggregation of a plan with tiers. */
    void compressOn(List<JvmTiers> lanes, RoundContext context) {
        requireNonNull(compressed).begin(context, lanes);
    }

    /**
     * Starts to sum {@code factor} times a bucket's tensors, and returns what to await. With the
     * factor 0 they count as zeros, NaN too.
     *
     * @param mayWait whether the caller has nothing else to do
     */
    List<Request> start(int bucket, Communicator communicator, double factor, boolean mayWait) {
        if (compressed != null) {
            return compressed.start(bucket, tensors, factor);
        }
        Buffer<A> values = buckets.get(bucket).pack(tensors);
        access.scale(values, factor);
        return Bucket.sum(communicator, values, mayWait);
    }

    /** Leaves the sum in the bucket's tensors, once what {@link #start} began has ended. */
    void end(int bucket) {
        buckets.get(bucket).unpack(tensors);
    }

    void clearMarks() {
        Arrays.fill(ready, false);
        Arrays.fill(missing, 0);
        for (int place : lastPlaces) {
            missing[place]++;
        }
    }

    void markReady(int tensor) {
        if (tensor < 0 || tensor >= ready.length || ready[tensor]) {
            throw new IllegalArgumentException(
                    "Tensor "
                            + tensor
                            + " is out of range for "
                            + ready.length
                            + " tensors, or was ready already");
        }
        ready[tensor] = true;
        missing[lastPlaces[tensor]]--;
    }

    boolean isReady(int bucket) {
        int[] members = buckets.get(bucket).members();
        // From the end, where the tensors that are still missing usually are.
        int member = members.length - 1;
        while (member >= 0 && missing[members[member]] == 0) {
            member--;
        }
        return member < 0;
    }

    /** Differs between ranks whose tensors or settings differ. */
    long fingerprint() {
        return fingerprint;
    }
}
