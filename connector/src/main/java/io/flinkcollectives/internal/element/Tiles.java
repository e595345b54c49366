package io.flinkcollectives.internal.element;

import org.jspecify.annotations.Nullable;

/**
 * One thread's work arrays for one type, made on first use and kept between calls.
 *
 * @param <A> the array type
 */
public final class Tiles<A> {
    /** Three tiles fit a first-level cache. */
    private static final int TILE_BYTES = 8192;

    private final Primitive<A> type;
    private @Nullable A left;
    private @Nullable A right;
    private @Nullable A fold;
    private @Nullable A spare;
    private final Reclaimable<A> scratch = new Reclaimable<>();
    private final Reclaimable<A> snapshot = new Reclaimable<>();

    public Tiles(Primitive<A> type) {
        this.type = type;
    }

    public Primitive<A> type() {
        return type;
    }

    /** Returns the length of a tile that holds whole elements of this width. */
    public int length(int width) {
        return length(width, TILE_BYTES);
    }

    int length(int width, int bytes) {
        int length = bytes / type.bytes();
        return width == 1 ? length : Math.max(width, length - length % width);
    }

    A left(int length) {
        left = atLeast(left, length);
        return left;
    }

    A right(int length) {
        right = atLeast(right, length);
        return right;
    }

    /** Returns a tile for a partial result. */
    public A fold(int length) {
        fold = atLeast(fold, length);
        return fold;
    }

    /** Returns a second tile beside {@link #fold}. */
    public A spare(int length) {
        spare = atLeast(spare, length);
        return spare;
    }

    /** Returns the scratch array of a schedule. */
    public A scratch(int length) {
        return scratch.keep(atLeast(scratch.get(), length));
    }

    /** Returns an array for a copy of what an in-place call sends. */
    public A snapshot(int length) {
        return snapshot.keep(atLeast(snapshot.get(), length));
    }

    private A atLeast(@Nullable A array, int length) {
        return array != null && type.length(array) >= length ? array : type.newArray(length);
    }
}
