package io.flinkcollectives.internal.element;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Bytes that elements are packed into and out of, little-endian. Both happen at the buffer's
 * position, which must be a multiple of the element's size, and move it on.
 */
public final class Chunk {
    private final ByteBuffer bytes;
    private @Nullable Primitive<?> viewedAs;
    private Buffer view;

    public Chunk(ByteBuffer bytes) {
        this.bytes = bytes.order(ByteOrder.LITTLE_ENDIAN);
        this.view = bytes;
    }

    public ByteBuffer bytes() {
        return bytes;
    }

    public <A> void pack(Primitive<A> type, A array, int at, int count) {
        type.pack(array, at, count, view(type), advance(type, count));
    }

    public <A> void unpack(Primitive<A> type, A array, int at, int count) {
        type.unpack(view(type), advance(type, count), array, at, count);
    }

    /** Keeps the view, as a new one for each tile would be garbage that grows with the call. */
    private Buffer view(Primitive<?> type) {
        if (type != viewedAs) {
            viewedAs = type;
            view = type.view(bytes.duplicate().clear().order(bytes.order()));
        }
        return view;
    }

    /** Moves past so many elements, and returns the index of the first. */
    private int advance(Primitive<?> type, int count) {
        int position = bytes.position();
        bytes.position(position + count * type.bytes());
        return position / type.bytes();
    }
}
