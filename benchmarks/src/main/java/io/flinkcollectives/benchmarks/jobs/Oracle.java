package io.flinkcollectives.benchmarks.jobs;

import io.flinkcollectives.streaming.Recipes;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.function.ObjIntConsumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.java.tuple.Tuple2;

/**
 * What each job must emit for so many records on each subtask, from sequential loops. Of an array
 * it checks a few elements, or with {@code whole} all, which is too slow for a timed run.
 */
record Oracle<T>(Payload<T> payload, long records, boolean whole, int subtasks)
        implements Serializable {
    Oracle(Payload<T> payload, long records, boolean whole) {
        this(payload, records, whole, 2);
    }

    /** A test of the digests of the subtasks' results. */
    record Check(Digest.Fingerprint fingerprint, Predicate<List<Digest>> passes) {}

    @SuppressWarnings("unchecked")
    private long amount(Object record) {
        return payload.amount().of((T) record, whole);
    }

    @SuppressWarnings("unchecked")
    private long key(Object record) {
        return payload.key().of((T) record);
    }

    private long identity(Object record) {
        return 31 * key(record) + amount(record);
    }

    /** Passes on each record with its subtask: by rounds of so many, and in them by subtask. */
    private void forEach(long round, ObjIntConsumer<T> action) {
        T record = null;
        for (long start = 0; start < records; start += round) {
            for (int subtask = 0; subtask < subtasks; subtask++) {
                for (long tick = start; tick < Math.min(records, start + round); tick++) {
                    record = payload.maker().make(tick * subtasks + subtask, record);
                    action.accept(record, subtask);
                }
            }
        }
    }

    private long[] keys() {
        long[] keys = new long[Math.toIntExact(subtasks * records)];
        int[] next = {0};
        forEach(records, (record, subtask) -> keys[next[0]++] = key(record));
        return keys;
    }

    private Check onEach(Digest.Fingerprint fingerprint, List<Digest> expected, boolean inOrder) {
        return new Check(
                fingerprint,
                actual ->
                        actual.size() == subtasks
                                && IntStream.range(0, subtasks)
                                        .allMatch(
                                                i ->
                                                        actual.get(i)
                                                                .matches(
                                                                        expected.get(i), inOrder)));
    }

    private List<Digest> digestForEach() {
        return Stream.generate(Digest::new).limit(subtasks).toList();
    }

    private static Check overAll(Digest.Fingerprint fingerprint, Digest expected, boolean inOrder) {
        return new Check(fingerprint, actual -> Digest.concat(actual).matches(expected, inOrder));
    }

    /** For a job with one result, whose fingerprint is 1 if it is right. */
    private static Check single(Digest.Fingerprint isRight) {
        Digest one = new Digest();
        one.add(1);
        return overAll(isRight, one, true);
    }

    /** A shuffle's rounds may overtake each other. */
    Check allReduce() {
        Digest sums = new Digest();
        long[] sum = {0};
        forEach(
                1,
                (record, subtask) -> {
                    sum[0] = (subtask == 0 ? 0 : sum[0]) + amount(record);
                    if (subtask == subtasks - 1) {
                        sums.add(sum[0]);
                    }
                });
        return onEach(this::amount, Collections.nCopies(subtasks, sums), false);
    }

    Check allGather() {
        Digest all = new Digest();
        forEach(records, (record, subtask) -> all.add(identity(record)));
        return onEach(this::identity, Collections.nCopies(subtasks, all), false);
    }

    Check allToAll() {
        List<Digest> parts = digestForEach();
        forEach(
                records,
                (record, subtask) ->
                        parts.get(payload.destination(record, subtasks)).add(identity(record)));
        return onEach(this::identity, parts, false);
    }

    Check scan() {
        List<Digest> prefixes = digestForEach();
        long[] total = {0};
        forEach(
                payload.recordsPerRound(),
                (record, subtask) -> {
                    total[0] += amount(record);
                    prefixes.get(subtask).add(total[0]);
                });
        return onEach(this::amount, prefixes, true);
    }

    /** In order of arrival, only the number of prefixes and the last one are certain. */
    Check scanOnArrival() {
        long[] total = {0};
        forEach(records, (record, subtask) -> total[0] += amount(record));
        return new Check(
                tagged -> amount(((Tuple2<?, ?>) tagged).f1) == total[0] ? 1 : 0,
                actual ->
                        Digest.concat(actual).sum == 1
                                && actual.stream().allMatch(each -> each.count == records));
    }

    Check zipWithIndex() {
        Digest pairs = new Digest();
        forEach(records, (record, subtask) -> pairs.add(identity(record) + pairs.count));
        return overAll(this::indexed, pairs, true);
    }

    /** In order of arrival, any record may have any index. */
    Check zipOnArrival() {
        Digest pairs = new Digest();
        forEach(records, (record, subtask) -> pairs.add(identity(record) + pairs.count));
        return new Check(
                this::indexed,
                actual ->
                        Digest.concat(actual).sum == pairs.sum
                                && Digest.concat(actual).count == pairs.count);
    }

    private long indexed(Object result) {
        Tuple2<?, ?> pair = (Tuple2<?, ?>) result;
        return identity(pair.f0) + (Long) pair.f1;
    }

    Check sort() {
        long[] keys = keys();
        Arrays.parallelSort(keys);
        Digest sorted = new Digest();
        Arrays.stream(keys).forEach(sorted::add);
        return overAll(this::key, sorted, true);
    }

    Check topK(int k) {
        PriorityQueue<Long> best = new PriorityQueue<>();
        forEach(
                records,
                (record, subtask) -> {
                    if (best.size() < k || key(record) > best.element()) {
                        best.add(key(record));
                        if (best.size() > k) {
                            best.remove();
                        }
                    }
                });
        List<Long> expected = best.stream().sorted(Comparator.reverseOrder()).toList();
        return single(
                list -> ((List<?>) list).stream().map(this::key).toList().equals(expected) ? 1 : 0);
    }

    /** Floating-point sums depend on their order, so nine digits must agree. */
    Check meanAndVariance() {
        long count = subtasks * records;
        double[] sums = new double[2];
        forEach(
                records,
                (record, subtask) -> {
                    double value = (double) key(record);
                    sums[0] += value;
                    sums[1] += value * value;
                });
        double mean = sums[0] / count;
        double variance = sums[1] / count - mean * mean;
        return single(
                result -> {
                    double[] got =
                            result instanceof Recipes.Moments ours
                                    ? new double[] {
                                        (double) ours.count(),
                                        ours.mean(),
                                        ours.variance() * ours.count()
                                    }
                                    : (double[]) result;
                    return got[0] == count
                                    && Math.abs(got[1] / mean - 1) < 1e-9
                                    && Math.abs(got[2] / count / variance - 1) < 1e-9
                            ? 1
                            : 0;
                });
    }

    /** A sketch is not exact: each quantile's true rank must be within a hundredth. */
    Check quantiles(double[] probabilities) {
        return single(
                result -> {
                    double[] quantiles = (double[]) result;
                    // The keys are spread evenly over their range.
                    return IntStream.range(0, probabilities.length)
                                    .allMatch(
                                            i ->
                                                    Math.abs(
                                                                    quantiles[i] / Payload.KEY_RANGE
                                                                            - probabilities[i])
                                                            < 0.01)
                            ? 1
                            : 0;
                });
    }
}
