package io.flinkcollectives.internal.call;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Where each slot's data lies in an array. In a whole layout, every slot has all of it.
 *
 * @param stride the distance between the starts of two blocks, or {@link #VARYING}
 * @param <A> the array type
 */
@SuppressWarnings("ArrayRecordComponent")
public record Layout<A>(
        A array,
        int offset,
        int length,
        int stride,
        int equalCount,
        int @Nullable [] counts,
        int @Nullable [] displacements) {
    public static final int VARYING = -1;

    public static <A> Layout<A> whole(A array, int offset, int length) {
        return new Layout<>(array, offset, length, 0, length, null, null);
    }

    public static <A> Layout<A> varying(
            A array, int offset, int length, int[] counts, int[] displacements) {
        return new Layout<>(array, offset, length, VARYING, 0, counts, displacements);
    }

    /** Returns this layout with one block for each of so many slots. */
    Layout<A> cut(int slots, String name) {
        if (counts != null) {
            if (counts.length != slots) {
                throw new IllegalArgumentException(
                        name + " must have " + slots + " blocks, but has " + counts.length);
            }
            return this;
        }
        int count = length / slots;
        if (count * slots != length) {
            throw new IllegalArgumentException(
                    "The length %s of %s does not divide into %s equal blocks"
                            .formatted(length, name, slots));
        }
        return new Layout<>(array, offset, length, count, count, null, null);
    }

    public Layout<A> block(int slot) {
        return whole(array, at(slot), count(slot));
    }

    /** Copies the data to the start of another array, and returns its layout there. */
    Layout<A> copyTo(A other) {
        System.arraycopy(array, offset, other, 0, length);
        return new Layout<>(other, 0, length, stride, equalCount, counts, displacements);
    }

    public int at(int slot) {
        return offset + (displacements == null ? slot * stride : displacements[slot]);
    }

    public int count(int slot) {
        return counts == null ? equalCount : counts[slot];
    }

    /** Returns the elements of all blocks, without the gaps. */
    public long total() {
        return counts == null ? length : Arrays.stream(counts).asLongStream().sum();
    }

    public boolean varies() {
        return counts != null;
    }

    /** Returns the number of blocks of a layout that {@link #varies}. */
    public int blockCount() {
        return counts == null ? 0 : counts.length;
    }

    /** Returns 0 if all blocks have one count, else a hash of the counts. */
    int countsHash() {
        int[] all = counts;
        return all == null || Arrays.stream(all).allMatch(count -> count == all[0])
                ? 0
                : Arrays.hashCode(all) << 1 | 1;
    }

    boolean isSameView(Layout<?> other) {
        return array == other.array
                && offset == other.offset
                && length == other.length
                && Arrays.equals(counts, other.counts)
                && Arrays.equals(displacements, other.displacements);
    }

    /** Returns the non-empty ranges in order, each as its start above its end in one long. */
    private long[] ranges() {
        LongStream ranges =
                counts == null
                        ? LongStream.of(range(offset, length))
                        : IntStream.range(0, counts.length)
                                .mapToLong(slot -> range(at(slot), count(slot)));
        return ranges.filter(range -> start(range) < end(range)).sorted().toArray();
    }

    boolean blocksOverlap() {
        if (counts == null) {
            return false;
        }
        boolean ascending = true;
        for (int slot = 1; slot < counts.length; slot++) {
            ascending &= at(slot) >= at(slot - 1) + count(slot - 1);
        }
        if (ascending) {
            return false;
        }
        long[] ranges = ranges();
        return IntStream.range(1, ranges.length)
                .anyMatch(i -> start(ranges[i]) < end(ranges[i - 1]));
    }

    boolean overlaps(Layout<?> other) {
        if (array != other.array
                || offset >= other.offset + other.length
                || other.offset >= offset + length) {
            return false;
        }
        long[] mine = ranges();
        long[] theirs = other.ranges();
        for (int i = 0, j = 0; i < mine.length && j < theirs.length; ) {
            if (end(mine[i]) <= start(theirs[j])) {
                i++;
            } else if (end(theirs[j]) <= start(mine[i])) {
                j++;
            } else {
                return true;
            }
        }
        return false;
    }

    private static long range(int at, int count) {
        return (long) at << 32 | (at + count);
    }

    private static int start(long range) {
        return (int) (range >>> 32);
    }

    private static int end(long range) {
        return (int) range;
    }
}
