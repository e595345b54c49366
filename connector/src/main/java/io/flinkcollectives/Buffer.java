package io.flinkcollectives;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.internal.element.NioView;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.StridedView;
import io.flinkcollectives.internal.element.View;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/**
 * An immutable view of a primitive array or an NIO buffer. It never copies.
 *
 * <p>An NIO buffer, direct or not and in either byte order, is viewed from its position to its
 * limit, and neither moves. It works with the same ops as an array, and ranks may mix the two. A
 * read-only one can only be sent.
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

    public static Buffer<double[]> of(DoubleBuffer buffer) {
        return view(buffer, double[].class);
    }

    public static Buffer<float[]> of(FloatBuffer buffer) {
        return view(buffer, float[].class);
    }

    public static Buffer<long[]> of(LongBuffer buffer) {
        return view(buffer, long[].class);
    }

    public static Buffer<int[]> of(IntBuffer buffer) {
        return view(buffer, int[].class);
    }

    public static Buffer<short[]> of(ShortBuffer buffer) {
        return view(buffer, short[].class);
    }

    public static Buffer<char[]> of(CharBuffer buffer) {
        return view(buffer, char[].class);
    }

    public static Buffer<byte[]> of(ByteBuffer buffer) {
        return view(buffer, byte[].class);
    }

    /** Views a primitive array whose type generic code does not know. */
    public static <A> Buffer<A> ofArray(A array) {
        return view(array, Primitive.of(array).length(array));
    }

    private static <A> Buffer<A> view(A array, int length) {
        return new Buffer<>(Layout.whole(array, 0, length));
    }

    @SuppressWarnings("unchecked")
    private static <A> Buffer<A> view(java.nio.Buffer buffer, Class<A> arrayType) {
        Primitive<A> type = (Primitive<A>) requireNonNull(Primitive.find(arrayType));
        return new Buffer<>(
                buffer.hasArray()
                        ? Layout.whole(
                                buffer.array(),
                                buffer.arrayOffset() + buffer.position(),
                                buffer.remaining())
                        : Layout.whole(new NioView<>(type, buffer), 0, buffer.remaining()));
    }

    /** Views a part of this buffer, without blocks. */
    public Buffer<A> slice(int offset, int length) {
        if (offset < 0 || length < 0 || offset > length() - length) {
            throw outOfRange("The slice with offset " + offset + " and length " + length);
        }
        return new Buffer<>(Layout.whole(layout.data(), layout.offset() + offset, length));
    }

    /**
     * Views {@code count} runs of {@code length} elements, which start {@code stride} apart, as
     * {@code MPI_Type_vector} does. The first starts where this buffer does, and the gaps are never
     * written. The result has {@code count * length} elements and no blocks.
     *
     * <pre>{@code
     * Buffer<double[]> column = Buffer.of(matrix).slice(j, matrix.length - j).strided(rows, 1, columns);
     * }</pre>
     */
    public Buffer<A> strided(int count, int length, int stride) {
        checkArgument(
                count >= 0 && length >= 0,
                "The count and length of runs may not be negative, but are %s and %s",
                count,
                length);
        if (count == 0 || length == 0) {
            return slice(0, 0);
        }
        checkArgument(
                count == 1 || stride >= length,
                "The stride %s is less than the length %s, so the runs would overlap",
                stride,
                length);
        if ((count - 1L) * stride + length > length()) {
            throw outOfRange(
                    "The last of %s runs with length %s and stride %s"
                            .formatted(count, length, stride));
        }
        if (count == 1 || stride == length) {
            return slice(0, count * length);
        }
        View<A> runs =
                new StridedView<>(layout.type(), layout.data(), layout.offset(), length, stride);
        return new Buffer<>(Layout.whole(runs, 0, count * length));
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
                Layout.varying(
                        layout.data(),
                        layout.offset(),
                        length(),
                        counts.clone(),
                        displacements.clone()));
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

    /** Tells whether this is a range of an array, without gaps, which {@link #array} can return. */
    public boolean hasArray() {
        return !(layout.data() instanceof View);
    }

    /** Returns the array, if this buffer {@linkplain #hasArray has one}. */
    @SuppressWarnings("unchecked")
    public A array() {
        requireArray();
        return (A) layout.data();
    }

    /** Returns where this view starts in its array, if it {@linkplain #hasArray has one}. */
    public int offset() {
        requireArray();
        return layout.offset();
    }

    private void requireArray() {
        if (!hasArray()) {
            throw new UnsupportedOperationException(
                    "This buffer is strided, or views an NIO buffer that has no accessible array");
        }
    }

    /** Tells whether this views a read-only NIO buffer, which no call can receive into. */
    public boolean isReadOnly() {
        return View.isReadOnly(layout.data());
    }

    public int length() {
        return layout.length();
    }
}
