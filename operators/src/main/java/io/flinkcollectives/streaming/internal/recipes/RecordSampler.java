package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * Picks one random record from each stretch of {@code stride} records, and doubles the stride
 * whenever the sample is full. Unlike every n-th record, that is not misled by periodic input. It
 * passes over records that are too large for every rank to hold some of each rank.
 */
final class RecordSampler<T> {
    /** Samples for each rank's range, which is then within a few percent of its fair share. */
    static final int SAMPLES_PER_RANGE = 2048;

    /** The heap for the samples of all ranks together. */
    private static final long MAX_BYTES = 16 << 20;

    private static final long MAX_BYTES_OF_LARGE_SAMPLES = 64 << 20;
    private static final long SAMPLE_OVERHEAD = 32;
    private static final int MIN_FULL_SIZE = 4;

    /** A record that stands for {@code weight} others. Its position breaks ties. */
    record Sample<T>(T record, long position, long weight) {}

    @SuppressWarnings("ArrayRecordComponent")
    private record Pick(byte[] serialized, long heapBytes) {}

    private final TypeSerializer<T> serializer;
    private final SizeEstimator<T> estimator;
    private final long maxRecordBytes;
    private final long maxCount;
    private final long maxBytes;
    private final long firstPosition;
    private final SplittableRandom random;
    private List<Pick> picked = new ArrayList<>();
    private long bytes;
    private long stride = 1;
    private long seen;
    private long passedOver;
    private long nextPick;

    /**
     * Makes the sampler of one of {@code size} ranks.
     *
     * @param part this rank's part of all samples
     * @param share the heap that a rank has for all samples
     */
    RecordSampler(
            TypeSerializer<T> serializer,
            int rank,
            int size,
            long maxCount,
            double part,
            long share) {
        this.serializer = serializer;
        this.estimator = new SizeEstimator<>(serializer);
        this.maxCount = maxCount;
        this.maxBytes = (long) (part * Math.min(MAX_BYTES, share));
        this.maxRecordBytes = Math.min(MAX_BYTES_OF_LARGE_SAMPLES, share) / MIN_FULL_SIZE / size;
        this.firstPosition = firstPosition(rank);
        this.random = new SplittableRandom(rank);
    }

    /** Positions order records by rank, then by arrival. */
    static long firstPosition(int rank) {
        return (long) rank << 47;
    }

    void add(T record) throws IOException {
        if (seen++ == nextPick) {
            pick(record);
        }
    }

    private void pick(T record) throws IOException {
        long heapBytes = SAMPLE_OVERHEAD + estimator.sizeOf(record);
        if (heapBytes > maxRecordBytes) {
            passedOver++;
            seen--;
            return;
        }
        DataOutputSerializer out = new DataOutputSerializer(32);
        out.writeLong(firstPosition + nextPick + passedOver);
        serializer.serialize(record, out);
        picked.add(new Pick(out.getCopyOfBuffer(), heapBytes));
        bytes += heapBytes;
        int size = picked.size();
        if (size >= MIN_FULL_SIZE && size % 2 == 0 && (size > maxCount || bytes > maxBytes)) {
            List<Pick> half = new ArrayList<>(size);
            for (int pair = 0; pair < size; pair += 2) {
                half.add(picked.get(pair + random.nextInt(2)));
            }
            picked = half;
            bytes = half.stream().mapToLong(Pick::heapBytes).sum();
            stride *= 2;
        }
        nextPick = picked.size() * stride + random.nextLong(stride);
    }

    byte[] toBytes() throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(256);
        out.writeLong(stride);
        for (Pick sample : picked) {
            out.write(sample.serialized);
        }
        return out.getCopyOfBuffer();
    }

    static <T> List<Sample<T>> read(List<byte[]> samplers, TypeSerializer<T> serializer)
            throws IOException {
        List<Sample<T>> samples = new ArrayList<>();
        for (byte[] sampler : samplers) {
            DataInputDeserializer in = new DataInputDeserializer(sampler);
            long weight = in.readLong();
            while (in.available() > 0) {
                long position = in.readLong();
                samples.add(new Sample<>(serializer.deserialize(in), position, weight));
            }
        }
        return samples;
    }
}
