package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.internal.recipes.RecordSampler.Sample;
import io.flinkcollectives.streaming.internal.storage.PieceOutput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Partitions one rank's records into near-equal ranges that the samples mark out. Equal records are
 * told apart by their position, so a frequent key spreads over ranges and keeps its order.
 *
 * <p>Each destination gets many small ranges, so that it can sort each within the cache. A message
 * is a sequence of range number, length and bytes. A large record is cut into several messages.
 */
final class RangePartitioner<T> {
    private static final int MAX_RANGES = 1024;
    private static final int MAX_RANGES_EACH = 256;
    private static final long RECORDS_PER_RANGE = 8192;

    /** What a destination gets at a time, if every rank sends to it alone. */
    private static final long INCOMING_BYTES = 8 << 20;

    private static final long MAX_HELD_BYTES = 2 << 20;

    private final TypeSerializer<T> serializer;
    private final Comparator<? super T> comparator;
    private final int rangesEach;
    private final long fullBytes;
    private final List<T> splitters = new ArrayList<>();
    private final long[] splitterPositions;
    private final @Nullable DataOutputSerializer[] ranges;
    private final PieceOutput pieces;
    private final ThrowingConsumer<List<byte[]>, IOException> onFull;
    private int current;
    private long position;
    private long heldBytes;

    /**
     * All ranks must give the same samples.
     *
     * @param share the heap that a rank has for what is under way
     * @param onFull is given {@link #takeMessages} whenever it is time
     */
    RangePartitioner(
            List<Sample<T>> samples,
            TypeSerializer<T> serializer,
            Comparator<? super T> comparator,
            int rank,
            int destinations,
            long minRangesEach,
            long share,
            ThrowingConsumer<List<byte[]>, IOException> onFull) {
        this.onFull = onFull;
        this.serializer = serializer;
        this.comparator = comparator;
        this.position = RecordSampler.firstPosition(rank);
        this.fullBytes =
                Math.min(MAX_HELD_BYTES, Math.min(INCOMING_BYTES, share / 2) / destinations);
        this.pieces = new PieceOutput((int) Math.max(1, fullBytes / 4), this::append);
        samples.sort(
                Comparator.<Sample<T>, T>comparing(Sample::record, comparator)
                        .thenComparingLong(Sample::position));
        long total = samples.stream().mapToLong(Sample::weight).sum();
        long wanted = Math.max(minRangesEach, total / destinations / RECORDS_PER_RANGE);
        this.rangesEach =
                (int)
                        Math.max(
                                1,
                                Math.min(
                                        wanted,
                                        Math.min(MAX_RANGES_EACH, MAX_RANGES / destinations)));
        this.ranges = new DataOutputSerializer[destinations * rangesEach];
        this.splitterPositions = new long[ranges.length];
        long before = 0;
        for (Sample<T> sample : samples) {
            while (before * ranges.length >= (splitters.size() + 1) * total) {
                splitterPositions[splitters.size()] = sample.position();
                splitters.add(sample.record());
            }
            before += sample.weight();
        }
    }

    void add(T value) throws IOException {
        current = rangeOf(value);
        position++;
        serializer.serialize(value, pieces);
        pieces.drain();
    }

    private void append(byte[] bytes, int length) throws IOException {
        DataOutputSerializer out = ranges[current];
        if (out == null) {
            out = new DataOutputSerializer(256);
            ranges[current] = out;
        }
        out.write(bytes, 0, length);
        heldBytes += length;
        if (heldBytes >= fullBytes) {
            onFull.accept(takeMessages());
        }
    }

    private int rangeOf(T record) {
        int low = 0;
        for (int high = splitters.size(); low < high; ) {
            int middle = (low + high) >>> 1;
            int order = comparator.compare(record, splitters.get(middle));
            if (order > 0 || (order == 0 && position >= splitterPositions[middle])) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /** Returns what has been added since the last call, in one message for each destination. */
    List<byte[]> takeMessages() {
        List<byte[]> messages = new ArrayList<>();
        for (int first = 0; first < ranges.length; first += rangesEach) {
            int bytes = 0;
            for (DataOutputSerializer range :
                    Arrays.copyOfRange(ranges, first, first + rangesEach)) {
                bytes += range == null ? 0 : 2 * Integer.BYTES + range.length();
            }
            ByteBuffer message = ByteBuffer.allocate(bytes);
            for (int index = 0; index < rangesEach; index++) {
                DataOutputSerializer range = ranges[first + index];
                if (range != null) {
                    message.putInt(index)
                            .putInt(range.length())
                            .put(range.getSharedBuffer(), 0, range.length());
                }
            }
            messages.add(message.array());
        }
        // Sorted input fills the ranges in turn, so buffers that were kept would all grow large.
        Arrays.fill(ranges, null);
        heldBytes = 0;
        return messages;
    }
}
