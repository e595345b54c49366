package io.flinkcollectives.spi;

import io.flinkcollectives.internal.element.Primitive;

/** The types that calls move without a serializer. */
public final class Primitives {
    private Primitives() {}

    /** Returns the bytes of a boxed primitive or of a primitive array's entry, and else 0. */
    public static int bytes(Class<?> arrayOrBox) {
        Primitive<?> type = Primitive.find(arrayOrBox);
        return type == null ? 0 : type.bytes();
    }
}
