package io.flinkcollectives.ml;

import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.IdentityHashMap;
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

    /** The last call's, which spare most calls the search for ties. */
    private final Object[] arrays;

    private final int ranks;
    private final int[] lengths;
    private final long fingerprint;

    /** Where each tensor starts in the error feedback, and at last its whole length. */
    final long[] starts;

    /** Takes the tiers between which bfloat16 travels, or null for full precision. */
    BucketPlan(
            Precision<A> precision,
            List<A> tensors,
            long bucketBytes,
            @Nullable JvmTiers bfloat16,
            int ranks) {
        this.ranks = ranks;
        this.arrays = tensors.toArray();
        this.lastPlaces = lastPlaces(arrays);
        this.missing = new int[arrays.length];
        this.lengths = tensors.stream().mapToInt(Array::getLength).toArray();
        this.ready = new boolean[lengths.length];
        this.starts = new long[lengths.length + 1];
        long hash = 2 * bucketBytes + (bfloat16 == null ? 0 : 1);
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

    private void addBucket(
            Precision<A> precision, List<Integer> tensors, @Nullable JvmTiers bfloat16) {
        int[] members = tensors.stream().mapToInt(Integer::intValue).toArray();
        int[] itsLengths = Arrays.stream(members).map(tensor -> lengths[tensor]).toArray();
        Bfloat16Sum<A> rounded = null;
        // Within one JVM, rounding would save no bytes.
        if (bfloat16 != null && bfloat16.jvms() > 1) {
            int[] errorStarts =
                    Arrays.stream(members).map(tensor -> (int) starts[tensor]).toArray();
            rounded = new Bfloat16Sum<>(precision, itsLengths, errorStarts, bfloat16);
        }
        buckets.add(new Bucket<>(precision, members, Arrays.stream(itsLengths).sum(), rounded));
    }

    private static int[] lastPlaces(Object[] arrays) {
        IdentityHashMap<Object, Integer> last = new IdentityHashMap<>(arrays.length);
        int[] places = new int[arrays.length];
        for (int place = arrays.length - 1; place >= 0; place--) {
            Integer later =
                    Array.getLength(arrays[place]) == 0
                            ? null
                            : last.putIfAbsent(arrays[place], place);
            places[place] = later == null ? place : later;
        }
        return places;
    }

    boolean fits(List<A> tensors, int groupSize) {
        boolean fits = groupSize == ranks && tensors.size() == lengths.length;
        boolean same = true;
        for (int tensor = 0; fits && tensor < lengths.length; tensor++) {
            A array = tensors.get(tensor);
            fits = Array.getLength(array) == lengths[tensor];
            same &= array == arrays[tensor];
        }
        if (fits && !same) {
            fits = Arrays.equals(lastPlaces(tensors.toArray()), lastPlaces);
            if (fits) {
                tensors.toArray(arrays);
            }
        }
        return fits;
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

    boolean isReady(Bucket<A> bucket) {
        int[] members = bucket.members();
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
