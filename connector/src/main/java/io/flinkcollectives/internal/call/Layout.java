package io.flinkcollectives.internal.call;

import static io.flinkcollectives.internal.call.Stretches.end;
import static io.flinkcollectives.internal.call.Stretches.range;
import static io.flinkcollectives.internal.call.Stretches.start;

import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.View;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Where each slot's data lies in an array or a view. In a whole layout, every slot has all of it.
 *
 * @param data an array, or a {@link View}
 * @param stride the distance between the starts of two blocks, or {@link #VARYING}
 * @param <A> the array type
 */
@SuppressWarnings("ArrayRecordComponent")
public record Layout<A>(
        Object data,
        int offset,
        int length,
        int stride,
        int equalCount,
        int @Nullable [] counts,
        int @Nullable [] displacements) {
    public static final int VARYING = -1;

    public static <A> Layout<A> whole(Object data, int offset, int length) {
        return new Layout<>(data, offset, length, 0, length, null, null);
    }

    public static <A> Layout<A> varying(
            Object data, int offset, int length, int[] counts, int[] displacements) {
        return new Layout<>(data, offset, length, VARYING, 0, counts, displacements);
    }

    @SuppressWarnings("unchecked")
    public Primitive<A> type() {
        return (Primitive<A>) View.typeOf(data);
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
        return new Layout<>(data, offset, length, count, count, null, null);
    }

    public Layout<A> block(int slot) {
        return whole(data, at(slot), count(slot));
    }

    /** Copies the data to the start of another array, and returns its layout there. */
    Layout<A> copyTo(A other) {
        View.copy(data, offset, other, 0, length);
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
        return length == other.length
                && Stretches.same(data, offset, other.data, other.offset, length)
                && Arrays.equals(counts, other.counts)
                && Arrays.equals(displacements, other.displacements);
    }

    /** Tells whether a slot has the same elements in both layouts, which agree on its count. */
    boolean sharesBlock(Layout<?> other, int slot) {
        return Stretches.same(data, at(slot), other.data, other.at(slot), count(slot));
    }

    /** Returns the non-empty ranges in order. */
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

    public boolean overlaps(Layout<?> other) {
        return View.baseOf(data) == View.baseOf(other.data)
                && length > 0
                && other.length > 0
                && startsBeforeEndOf(other)
                && other.startsBeforeEndOf(this)
                && new Stretches(data, ranges())
                        .overlaps(new Stretches(other.data, other.ranges()));
    }

    private boolean startsBeforeEndOf(Layout<?> other) {
        return View.addressOf(data, offset)
                < View.addressOf(other.data, other.offset + other.length - 1)
                        + other.type().bytes();
    }
}
