package io.flinkcollectives;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.internal.element.Primitive;

/**
 * An immutable view of a primitive array. It never copies.
 *
 * <p>A call that needs one block for each rank cuts a buffer into equal blocks, unless {@link
 * #blocks} gives their sizes, as in MPI's v-variants:
 *
 * <pre>{@code
 * communicator.allGather(Buffer.of(mine), Buffer.of(all).blocks(counts));
 * }</pre>
 *
 * @param <A> the array type, such as {@code double[]}
 */
public final class Buffer<A> {
    private final Layout<A> layout;

    private Buffer(Layout<A> layout) {
        this.layout = layout;
    }

    public static Buffer<double[]> of(double[] array) {
        return view(array, array.length);
    }

    public static Buffer<float[]> of(float[] array) {
        return view(array, array.length);
    }

    public static Buffer<long[]> of(long[] array) {
        return view(array, array.length);
    }

    public static Buffer<int[]> of(int[] array) {
        return view(array, array.length);
    }

    public static Buffer<short[]> of(short[] array) {
        return view(array, array.length);
    }

    public static Buffer<char[]> of(char[] array) {
        return view(array, array.length);
    }

    public static Buffer<byte[]> of(byte[] array) {
        return view(array, array.length);
    }

    public static Buffer<boolean[]> of(boolean[] array) {
        return view(array, array.length);
    }

    /** Views a primitive array whose type generic code does not know. */
    public static <A> Buffer<A> ofArray(A array) {
        return view(array, Primitive.of(array).length(array));
    }

    private static <A> Buffer<A> view(A array, int length) {
        return new Buffer<>(Layout.whole(array, 0, length));
    }

    /** Views a part of this buffer, without blocks. */
    public Buffer<A> slice(int offset, int length) {
        if (offset < 0 || length < 0 || offset > length() - length) {
            throw outOfRange("The slice with offset " + offset + " and length " + length);
        }
        return new Buffer<>(Layout.whole(array(), offset() + offset, length));
    }

    /** Cuts this buffer into consecutive blocks of the given sizes. */
    public Buffer<A> blocks(int[] counts) {
        int[] displacements = new int[counts.length];
        long total = 0;
        for (int i = 0; i < counts.length; i++) {
            displacements[i] = (int) total;
            total += Math.max(0, counts[i]);
        }
        checkArgument(
                total <= Integer.MAX_VALUE,
                "The counts total %s, which is past an array's limit",
                total);
        return blocks(counts, displacements);
    }

    /** Cuts this buffer into blocks, which may be empty, unordered and have gaps between them. */
    public Buffer<A> blocks(int[] counts, int[] displacements) {
        checkArgument(
                counts.length == displacements.length,
                "There are %s counts but %s displacements",
                counts.length,
                displacements.length);
        for (int i = 0; i < counts.length; i++) {
            if (counts[i] < 0) {
                throw new IllegalArgumentException(
                        "Block " + i + " has the negative count " + counts[i]);
            }
            if (displacements[i] < 0 || displacements[i] > length() - counts[i]) {
                throw outOfRange(
                        "Block %s with displacement %s and count %s"
                                .formatted(i, displacements[i], counts[i]));
            }
        }
        return new Buffer<>(
                Layout.varying(array(), offset(), length(), counts.clone(), displacements.clone()));
    }

    private IllegalArgumentException outOfRange(String part) {
        return new IllegalArgumentException(
                part + " is out of range for a buffer of length " + length());
    }

    /** Views one of the blocks that {@link #blocks} defined. */
    public Buffer<A> block(int index) {
        checkArgument(
                layout.varies(),
                "block(%s) needs blocks(counts) first; for an equal block use slice",
                index);
        if (index < 0 || index >= layout.blockCount()) {
            throw new IllegalArgumentException(
                    "Block " + index + " is out of range for " + layout.blockCount() + " blocks");
        }
        return new Buffer<>(layout.block(index));
    }

    public A array() {
        return layout.array();
    }

    /** Returns where this view starts in its array. */
    public int offset() {
        return layout.offset();
    }

    public int length() {
        return layout.length();
    }
}
