package io.flinkcollectives.ml;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.SplittableRandom;

/**
 * How tensors of given lengths share buckets, and the marks of the aggregation that is using them.
 * Small tensors fill a bucket in their order, and a large one has its own.
 */
final class BucketPlan<A> {
    /** Above this part of a bucket, copying a tensor in and out costs more than its own call. */
    private static final int ALONE_ABOVE_ONE_IN = 8;

    /** In the order in which they start, that of their last tensors. */
    final List<Bucket<A>> buckets = new ArrayList<>();

    final boolean[] ready;

    private final int[] lengths;
    private final long fingerprint;

    /** Where each tensor starts in the error feedback, and at last its whole length. */
    final long[] starts;

    BucketPlan(Precision<A> precision, List<A> tensors, long bucketBytes, boolean bfloat16) {
        this.lengths = tensors.stream().mapToInt(Array::getLength).toArray();
        this.ready = new boolean[lengths.length];
        this.starts = new long[lengths.length + 1];
        long hash = 2 * bucketBytes + (bfloat16 ? 1 : 0);
        long capacity = bucketBytes / precision.bytes();
        List<Integer> open = new ArrayList<>();
        long openLength = 0;
        for (int tensor = 0; tensor < lengths.length; tensor++) {
            starts[tensor + 1] = starts[tensor] + lengths[tensor];
            hash = new SplittableRandom(hash + lengths[tensor]).nextLong();
            if (lengths[tensor] > capacity / ALONE_ABOVE_ONE_IN) {
                addBucket(precision, List.of(tensor), bfloat16);
                continue;
            }
            if (openLength + lengths[tensor] > capacity) {
                addBucket(precision, open, bfloat16);
                open.clear();
                openLength = 0;
            }
            open.add(tensor);
            openLength += lengths[tensor];
        }
        if (!open.isEmpty()) {
            addBucket(precision, open, bfloat16);
        }
        buckets.sort(
                Comparator.comparingInt(bucket -> bucket.members()[bucket.members().length - 1]));
        this.fingerprint = hash;
    }

    private void addBucket(Precision<A> precision, List<Integer> tensors, boolean bfloat16) {
        int[] members = tensors.stream().mapToInt(Integer::intValue).toArray();
        buckets.add(
                new Bucket<>(
                        precision,
                        members,
                        starts,
                        Arrays.stream(members).map(tensor -> lengths[tensor]).sum(),
                        bfloat16));
    }

    boolean fits(List<A> tensors) {
        boolean fits = tensors.size() == lengths.length;
        for (int tensor = 0; fits && tensor < lengths.length; tensor++) {
            fits = Array.getLength(tensors.get(tensor)) == lengths[tensor];
        }
        return fits;
    }

    /** Differs between ranks whose tensors or settings differ. */
    long fingerprint() {
        return fingerprint;
    }
}
