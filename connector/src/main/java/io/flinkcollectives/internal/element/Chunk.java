package io.flinkcollectives.internal.element;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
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
        Buffer typed = view(type);
        int index = advance(type, count);
        switch (type.code()) {
            case 'D' -> ((DoubleBuffer) typed).put(index, (double[]) array, at, count);
            case 'F' -> ((FloatBuffer) typed).put(index, (float[]) array, at, count);
            case 'J' -> ((LongBuffer) typed).put(index, (long[]) array, at, count);
            case 'I' -> ((IntBuffer) typed).put(index, (int[]) array, at, count);
            case 'S' -> ((ShortBuffer) typed).put(index, (short[]) array, at, count);
            case 'C' -> ((CharBuffer) typed).put(index, (char[]) array, at, count);
            case 'B' -> ((ByteBuffer) typed).put(index, (byte[]) array, at, count);
            default -> {
                boolean[] flags = (boolean[]) array;
                for (int i = 0; i < count; i++)
                    bytes.put(index + i, (byte) (flags[at + i] ? 1 : 0));
            }
        }
    }

    public <A> void unpack(Primitive<A> type, A array, int at, int count) {
        Buffer typed = view(type);
        int index = advance(type, count);
        switch (type.code()) {
            case 'D' -> ((DoubleBuffer) typed).get(index, (double[]) array, at, count);
            case 'F' -> ((FloatBuffer) typed).get(index, (float[]) array, at, count);
            case 'J' -> ((LongBuffer) typed).get(index, (long[]) array, at, count);
            case 'I' -> ((IntBuffer) typed).get(index, (int[]) array, at, count);
            case 'S' -> ((ShortBuffer) typed).get(index, (short[]) array, at, count);
            case 'C' -> ((CharBuffer) typed).get(index, (char[]) array, at, count);
            case 'B' -> ((ByteBuffer) typed).get(index, (byte[]) array, at, count);
            default -> {
                boolean[] flags = (boolean[]) array;
                for (int i = 0; i < count; i++) flags[at + i] = bytes.get(index + i) != 0;
            }
        }
    }

    /** Keeps the view, as a new one for each tile would be garbage that grows with the call. */
    private Buffer view(Primitive<?> type) {
        if (type != viewedAs) {
            viewedAs = type;
            ByteBuffer all = bytes.duplicate().clear().order(bytes.order());
            view =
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
        return view;
    }

    /** Moves past so many elements, and returns the index of the first. */
    private int advance(Primitive<?> type, int count) {
        int position = bytes.position();
        bytes.position(position + count * type.bytes());
        return position / type.bytes();
    }
}
