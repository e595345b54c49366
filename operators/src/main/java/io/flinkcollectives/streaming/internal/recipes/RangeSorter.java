package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.internal.storage.RecordStore;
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
import java.util.function.Consumer;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.streaming.api.operators.StreamingRuntimeContext;

/**
 * Takes the messages of {@link RangePartitioner}s, and sorts range after range. Records wait
 * serialized, so their size is known exactly. A range that is too large to become objects is split.
 */
final class RangeSorter<T> implements Closeable {
    private static final long MAX_SORTED_BYTES = 2 << 20;

    private final TypeSerializer<T> serializer;
    private final Comparator<? super T> comparator;
    private final RecordStore store;
    private final DataOutputSerializer spillBuffer = new DataOutputSerializer(64);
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
            fits = ranges.get(range).add(source, records);
        }
        if (!fits) {
            for (StoredRange range : waiting) {
                range.spill(spillBuffer);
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
            // A range that splitting has not made smaller is one huge record.
            if (range.bytes() > MAX_SORTED_BYTES && range.bytes() < parentBytes) {
                emit(split(range), range.bytes(), out);
            } else {
                List<T> records = new ArrayList<>();
                range.forEach(serializer, records::add);
                range.dropHeld();
                records.sort(comparator);
                records.forEach(out);
            }
        }
    }

    private List<StoredRange> split(StoredRange range) throws IOException {
        RecordSampler<T> sampler =
                new RecordSampler<>(
                        serializer, 0, RecordSampler.SAMPLES_PER_RANGE, RecordSampler.MAX_BYTES);
        range.forEach(serializer, sampler::add);
        RangePartitioner<T> partitioner =
                new RangePartitioner<>(
                        List.of(sampler.toBytes()),
                        serializer,
                        comparator,
                        0,
                        1,
                        4 * range.bytes() / MAX_SORTED_BYTES);
        List<StoredRange> parts = new ArrayList<>();
        range.forEach(
                serializer,
                record -> {
                    partitioner.add(record);
                    if (partitioner.isFull()) {
                        add(0, partitioner.takeMessages().get(0), parts);
                    }
                });
        add(0, partitioner.takeMessages().get(0), parts);
        range.dropHeld();
        return parts;
    }

    @Override
    public void close() {
        store.close();
    }
}
