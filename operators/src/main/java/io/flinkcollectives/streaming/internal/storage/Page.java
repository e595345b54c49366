package io.flinkcollectives.streaming.internal.storage;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Some consecutive records of a {@link RecordLog}: on the heap, in a spill file, or both. */
final class Page {
    Object @Nullable [] values;

    /** Null while no value has a timestamp. */
    long @Nullable [] stamps;

    /** The records as they would be in the extent, if that is how they are on the heap. */
    byte @Nullable [] serialized;

    @Nullable Extent extent;
    int count;
    int taken;
    long bytes;
    long reserved;

    /** The size of the largest value that was added on the heap, or 0. */
    long largestBytes;

    long earliestStamp = Long.MAX_VALUE;

    void add(@Nullable Object value, long stamp) {
        Object[] room = roomFor(1);
        if (stamp != RecordIterator.NO_STAMP || stamps != null) {
            setStamp(count, stamp);
        }
        room[count++] = value;
    }

    void addAll(Object[] more, long @Nullable [] theirStamps, int from, int length) {
        System.arraycopy(more, from, roomFor(length), count, length);
        for (int i = 0; i < length && (theirStamps != null || stamps != null); i++) {
            setStamp(
                    count + i,
                    theirStamps == null ? RecordIterator.NO_STAMP : theirStamps[from + i]);
        }
        count += length;
    }

    private Object[] roomFor(int more) {
        Object[] room = requireNonNull(values);
        if (count + more > room.length) {
            room = Arrays.copyOf(room, Math.max(count + more, 4 * count));
            values = room;
            stamps = stamps == null ? null : Arrays.copyOf(stamps, room.length);
        }
        return room;
    }

    private void setStamp(int index, long stamp) {
        if (stamps == null) {
            stamps = new long[requireNonNull(values).length];
            Arrays.fill(stamps, 0, index, RecordIterator.NO_STAMP);
        }
        stamps[index] = stamp;
        if (stamp != RecordIterator.NO_STAMP) {
            earliestStamp = Math.min(earliestStamp, stamp);
        }
    }

    /** Returns the earliest timestamp of the records that have not been taken. */
    long earliestWaiting() {
        return taken == 0 || stamps == null
                ? earliestStamp
                : Arrays.stream(stamps, taken, count)
                        .filter(stamp -> stamp != RecordIterator.NO_STAMP)
                        .min()
                        .orElse(Long.MAX_VALUE);
    }

    <T> PageRange<T> slice(int from, int to) {
        return new PageRange<>(requireNonNull(values), stamps, from, to, largestBytes);
    }

    void dropValues() {
        values = null;
        stamps = null;
        serialized = null;
    }
}
