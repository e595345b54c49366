package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.internal.recipes.RecordSampler.Sample;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/**
 * Takes the messages of {@link RangePartitioner}s, and sorts range after range. Records wait
 * serialized, so their size is known exactly. A range that is too large to become objects is split.
 */
final class RangeSorter<T> implements Closeable {
    private final TypeSerializer<T> serializer;
    private final Comparator<? super T> comparator;
    private final RecordStore store;
    private final SizeEstimator<T> estimator;
    private final List<StoredRange> received = new ArrayList<>();
    private final Set<StoredRange> waiting = new LinkedHashSet<>();

    RangeSorter(
            TypeSerializer<T> serializer, Comparator<? super T> comparator, RuntimeContext task) {
        this(serializer, comparator, new RecordStore(temporaryDirectories(task)));
    }

    RangeSorter(TypeSerializer<T> serializer, Comparator<? super T> comparator, RecordStore store) {
        this.serializer = serializer;
        this.comparator = comparator;
        this.store = store;
        this.estimator = new SizeEstimator<>(serializer);
    }

    long share() {
        return store.share();
    }

    private static File[] temporaryDirectories(RuntimeContext task) {
        String[] names =
                ((StreamingRuntimeContext) task).getTaskManagerRuntimeInfo().getTmpDirectories();
        File[] directories = Arrays.stream(names).map(File::new).toArray(File[]::new);
        Collections.rotate(Arrays.asList(directories), task.getTaskInfo().getIndexOfThisSubtask());
        return directories;
    }

    void add(int source, byte[] message) throws IOException {
        add(source, message, received);
    }

    private void add(int source, byte[] message, List<StoredRange> ranges) throws IOException {
        boolean fits = true;
        for (ByteBuffer in = ByteBuffer.wrap(message); in.hasRemaining(); ) {
            int range = in.getInt();
            byte[] records = new byte[in.getInt()];
            in.get(records);
            while (ranges.size() <= range) {
                ranges.add(new StoredRange(store));
                waiting.add(ranges.get(ranges.size() - 1));
            }
            fits &= ranges.get(range).add(source, records);
        }
        if (!fits) {
            for (StoredRange range : waiting) {
                range.spill();
            }
        }
    }

    /** Emits all records in order. Equal ones come by source, then by arrival. */
    void emit(Consumer<T> out) throws IOException {
        emit(received, Long.MAX_VALUE, out);
    }

    private void emit(List<StoredRange> ranges, long parentBytes, Consumer<T> out)
            throws IOException {
        for (StoredRange range : ranges) {
            waiting.remove(range);
            List<T> records = new ArrayList<>();
            if (range.bytes() <= StoredRange.MAX_SORTED_BYTES && load(range, records)) {
                range.free();
                records.sort(comparator);
                records.forEach(out);
            } else {
                records.clear();
                // If samples have not made it smaller, it is of records too large to be sampled.
                emit(
                        range.bytes() < parentBytes
                                ? splitBySamples(range)
                                : splitAtOne(range, out),
                        range.bytes(),
                        out);
            }
        }
    }

    /** Tells whether the records fit as objects. */
    private boolean load(StoredRange range, List<T> records) throws IOException {
        long[] room = {share()};
        return range.readWhile(
                serializer,
                record -> {
                    records.add(record);
                    room[0] -= estimator.sizeOf(record);
                    return room[0] >= 0;
                });
    }

    private List<StoredRange> splitBySamples(StoredRange range) throws IOException {
        RecordSampler<T> sampler =
                new RecordSampler<>(serializer, 0, 1, RecordSampler.SAMPLES_PER_RANGE, 1, share());
        long[] heapBytes = {0};
        range.readWhile(
                serializer,
                record -> {
                    sampler.add(record);
                    heapBytes[0] += estimator.sizeOf(record);
                    return true;
                });
        List<Sample<T>> samples = RecordSampler.read(List.of(sampler.toBytes()), serializer);
        long parts =
                4 * Math.max(range.bytes() / StoredRange.MAX_SORTED_BYTES, heapBytes[0] / share());
        return samples.size() < 2 ? List.of(range) : split(range, samples, parts);
    }

    /** Splits into what is before one record, that record and the rest, or emits the only one. */
    private List<StoredRange> splitAtOne(StoredRange range, Consumer<T> out) throws IOException {
        SplittableRandom random = new SplittableRandom(range.bytes());
        List<Sample<T>> pivot = new ArrayList<>();
        long[] seen = {0};
        range.readWhile(
                serializer,
                record -> {
                    if (random.nextLong(++seen[0]) == 0) {
                        pivot.clear();
                        pivot.add(new Sample<>(record, seen[0] - 1, 1));
                    }
                    return true;
                });
        Sample<T> one = pivot.get(0);
        if (seen[0] == 1) {
            range.free();
            out.accept(one.record());
            return List.of();
        }
        pivot.addAll(List.of(one, new Sample<>(one.record(), one.position() + 1, 1)));
        return split(range, pivot, pivot.size());
    }

    private List<StoredRange> split(StoredRange range, List<Sample<T>> samples, long count)
            throws IOException {
        List<StoredRange> parts = new ArrayList<>();
        RangePartitioner<T> partitioner =
                new RangePartitioner<>(
                        samples,
                        serializer,
                        comparator,
                        0,
                        1,
                        count,
                        share(),
                        messages -> add(0, messages.get(0), parts));
        range.readWhile(
                serializer,
                record -> {
                    partitioner.add(record);
                    return true;
                });
        add(0, partitioner.takeMessages().get(0), parts);
        range.free();
        return parts;
    }

    @Override
    public void close() {
        received.clear();
        waiting.clear();
        store.close();
    }
}
