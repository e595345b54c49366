package io.flinkcollectives.internal.schedule;

import org.jspecify.annotations.Nullable;

/**
 * A range of a block that one or more of a node's ranks have, or of the scratch array. This is what
 * lets an algorithm treat a node as one rank: to read several ranks' SEND blocks is to fold them in
 * order, and to write several RECEIVE blocks is to write each.
 *
 * @param slots each rank's block, or null if that is {@code commonSlot} for all
 * @param at counts from the start of the block
 */
@SuppressWarnings("ArrayRecordComponent")
public record Span(
        Area area, int[] ranks, int @Nullable [] slots, int commonSlot, int at, int length) {
    private static final int[] NO_RANK = {-1};

    /** The arrays of a call. */
    public enum Area {
        SEND,
        RECEIVE,
        SCRATCH
    }

    static Span scratch(int at, int length) {
        return new Span(Area.SCRATCH, NO_RANK, null, 0, at, length);
    }

    /** Returns the block of the rank at this position in {@link #ranks}. */
    public int slot(int position) {
        return slots == null ? commonSlot : slots[position];
    }

    /** Tells whether reading this span takes a fold. */
    public boolean folds() {
        return area == Area.SEND && ranks.length > 1;
    }

    /** Returns the first rank's copy, which is enough for a partial result. */
    Span first() {
        return ranks.length == 1
                ? this
                : new Span(area, new int[] {ranks[0]}, null, slot(0), at, length);
    }

    /** Returns one of so many near-equal parts, none of which cuts an element of this width. */
    Span part(int index, int parts, int width) {
        return parts(index, index + 1, parts, width);
    }

    /** Returns consecutive parts as one. */
    Span parts(int first, int end, int parts, int width) {
        if (parts == 1 && first < end) {
            return this;
        }
        long elements = length / width;
        int from = (int) (elements * first / parts) * width;
        int to = (int) (elements * end / parts) * width;
        return new Span(area, ranks, slots, commonSlot, at + from, to - from);
    }
}
