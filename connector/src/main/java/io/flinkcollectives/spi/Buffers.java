package io.flinkcollectives.spi;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.element.View;
import java.util.Objects;

/** Reaches the elements of any {@link Buffer}. Indexes count from its start, without gaps. */
public final class Buffers {
    private Buffers() {}

    /** Returns the array type of a buffer's elements, such as {@code float[]}. */
    public static <A> Class<A> arrayType(Buffer<A> buffer) {
        return Internals.layout(buffer).type().arrayType();
    }

    /** Copies a range of a buffer into an array. */
    public static <A> void read(Buffer<A> buffer, int at, A array, int arrayAt, int count) {
        View.copy(Internals.layout(buffer).data(), index(buffer, at, count), array, arrayAt, count);
    }

    /** Copies a range of an array into a buffer, which may not be read-only. */
    public static <A> void write(Buffer<A> buffer, int at, A array, int arrayAt, int count) {
        View.copy(array, arrayAt, Internals.layout(buffer).data(), index(buffer, at, count), count);
    }

    /** Tells whether two buffers share memory. */
    public static boolean overlap(Buffer<?> first, Buffer<?> second) {
        return Internals.layout(first).overlaps(Internals.layout(second));
    }

    private static int index(Buffer<?> buffer, int at, int count) {
        return Internals.layout(buffer).offset()
                + Objects.checkFromIndexSize(at, count, buffer.length());
    }
}
