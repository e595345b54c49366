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
    private Buffer typed;
    private @Nullable View<?> view;

    public Chunk(ByteBuffer bytes) {
        this.bytes = bytes.order(ByteOrder.LITTLE_ENDIAN);
        this.typed = bytes;
    }

    public ByteBuffer bytes() {
        return bytes;
    }

    /** Packs a range of an array or a view. */
    public void pack(Primitive<?> type, Object data, int at, int count) {
        if (data instanceof View) {
            View.copy(data, at, view(type), advance(type, count), count);
        } else {
            NioView.put(type, typed(type), advance(type, count), data, at, count);
        }
    }

    public void unpack(Primitive<?> type, Object data, int at, int count) {
        if (data instanceof View) {
            View.copy(view(type), advance(type, count), data, at, count);
        } else {
            NioView.get(type, typed(type), advance(type, count), data, at, count);
        }
    }

    /**
     * Returns all of this chunk as elements, to be used at the index that {@link #advance} gives.
     */
    public View<?> view(Primitive<?> type) {
        Buffer elements = typed(type);
        if (view == null) {
            view = new NioView<>(type, elements);
        }
        return view;
    }

    /** Keeps the buffer, as a new one for each tile would be garbage that grows with the call. */
    private Buffer typed(Primitive<?> type) {
        if (type != viewedAs) {
            viewedAs = type;
            ByteBuffer all = bytes.duplicate().clear().order(bytes.order());
            view = null;
            typed =
                    switch (type.code()) {
                        case 'D' -> all.asDoubleBuffer();
                        case 'F' -> all.asFloatBuffer();
                        case 'J' -> all.asLongBuffer();
                        case 'I' -> all.asIntBuffer();
                        case 'S' -> all.asShortBuffer();
                        case 'C' -> all.asCharBuffer();
                        default -> all;
                    };
        }
        return typed;
    }

    /** Moves past so many elements, and returns the index of the first. */
    public int advance(Primitive<?> type, int count) {
        int position = bytes.position();
        bytes.position(position + count * type.bytes());
        return position / type.bytes();
    }
}
