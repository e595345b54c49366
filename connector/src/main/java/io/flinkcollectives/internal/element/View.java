package io.flinkcollectives.internal.element;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Elements that are no plain range of an array. A call's <em>data</em> is an {@code Object} that is
 * either an array or a view, so that arrays need no wrapper; the static methods take both.
 *
 * <p>A view has no state that changes, and any threads may use it at once.
 *
 * @param <A> the array type
 */
public abstract sealed class View<A> permits NioView, StridedView {
    final Primitive<A> type;

    View(Primitive<A> type) {
        this.type = type;
    }

    /** Copies to an array or a view. */
    abstract void read(int at, Object to, int toAt, int count);

    /** Copies from an array or an NIO view. */
    abstract void write(int at, Object from, int fromAt, int count);

    /** Returns the NIO buffer that the elements lie in, or null for an array. */
    abstract @Nullable NioView<?> nio();

    abstract @Nullable Object base();

    abstract long address(int index);

    abstract int run(int index);

    abstract @Nullable ByteBuffer wire(int at, int count);

    /** Copies a range, unless it is the same range. */
    public static void copy(Object from, int fromAt, Object to, int toAt, int count) {
        if (count == 0 || (from == to && fromAt == toAt)) {
            return;
        }
        if (from instanceof View<?> view) {
            view.read(fromAt, to, toAt, count);
        } else if (to instanceof View<?> view) {
            view.write(toAt, from, fromAt, count);
        } else {
            System.arraycopy(from, fromAt, to, toAt, count);
        }
    }

    public static Primitive<?> typeOf(Object data) {
        return data instanceof View<?> view ? view.type : Primitive.of(data);
    }

    static @Nullable NioView<?> nioOf(Object data) {
        return data instanceof View<?> view ? view.nio() : null;
    }

    public static boolean isReadOnly(Object data) {
        NioView<?> nio = nioOf(data);
        return nio != null && nio.isReadOnly();
    }

    /** Tells whether an element's bytes are in the opposite order to an array's. */
    public static boolean isSwapped(Object data) {
        NioView<?> nio = nioOf(data);
        return nio != null && !nio.hasOrder(ByteOrder.nativeOrder());
    }

    /** Returns the array that holds the elements, or null if they are off the heap. */
    public static @Nullable Object baseOf(Object data) {
        return data instanceof View<?> view ? view.base() : data;
    }

    /** Returns the byte in its base at which an element starts. It grows with the index. */
    public static long addressOf(Object data, int index) {
        return data instanceof View<?> view
                ? view.address(index)
                : (long) index * Primitive.of(data).bytes();
    }

    /** Returns the memory of a range, up to its first gap, if that is direct and little-endian. */
    public static @Nullable ByteBuffer wireOf(Object data, int at, int count) {
        return data instanceof View<?> view ? view.wire(at, count) : null;
    }

    /**
     * Tells whether data is best copied to and from an array, as its runs are too short for bulk
     * copies.
     */
    public static boolean isScattered(Object data) {
        return runOf(data, 0) < StridedView.BULK_FROM;
    }

    /** Returns how many elements, from this one, may follow each other without a gap. */
    public static int runOf(Object data, int index) {
        return data instanceof View<?> view ? view.run(index) : Integer.MAX_VALUE;
    }
}
