package io.flinkcollectives.streaming.internal.recipes;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/**
 * Picks one random record from each stretch of {@code stride} records, and doubles the stride
 * whenever the sample is full. Unlike every n-th record, that is not misled by periodic input.
 */
final class RecordSampler<T> {
    /** Samples for each rank's range, which is then within a few percent of its fair share. */
    static final int SAMPLES_PER_RANGE = 2048;

    /** For the samples of all ranks together. */
    static final long MAX_BYTES = 4 << 20;

    private static final int MIN_FULL_SIZE = 4;

    /** A record that stands for {@code weight} others. Its position breaks ties. */
    record Sample<T>(T record, long position, long weight) {}

    private final TypeSerializer<T> serializer;
    private final long maxCount;
    private final long maxBytes;
    private final long firstPosition;
    private final SplittableRandom random;
    private List<byte[]> picked = new ArrayList<>();
    private long bytes;
    private long stride = 1;
    private long seen;
    private long nextPick;

    RecordSampler(TypeSerializer<T> serializer, int rank, long maxCount, long maxBytes) {
        this.serializer = serializer;
        this.maxCount = maxCount;
        this.maxBytes = maxBytes;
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
        DataOutputSerializer out = new DataOutputSerializer(32);
        out.writeLong(firstPosition + nextPick);
        serializer.serialize(record, out);
        picked.add(out.getCopyOfBuffer());
        bytes += out.length();
        int size = picked.size();
        if (size >= MIN_FULL_SIZE && size % 2 == 0 && (size > maxCount || bytes > maxBytes)) {
            List<byte[]> half = new ArrayList<>(size);
            for (int pair = 0; pair < size; pair += 2) {
                half.add(picked.get(pair + random.nextInt(2)));
            }
            picked = half;
            bytes = half.stream().mapToLong(sample -> sample.length).sum();
            stride *= 2;
        }
        nextPick = picked.size() * stride + random.nextLong(stride);
    }

    byte[] toBytes() throws IOException {
        DataOutputSerializer out = new DataOutputSerializer((int) bytes + Long.BYTES);
        out.writeLong(stride);
        for (byte[] sample : picked) {
            out.write(sample);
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
