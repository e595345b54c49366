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
 * What an NIO buffer had between its position and its limit when the view was made.
 *
 * @param <A> the array type
 */
public final class NioView<A> extends View<A> {
    /** A slice of our own, which is only ever used with absolute indexes. */
    final Buffer buffer;

    /** Whether it is direct, and in the processor's byte order. */
    final boolean isNative;

    /** Its bytes, if a socket can take them as they are. */
    private final @Nullable ByteBuffer wire;

    private final @Nullable Object base;
    private final long address;

    public NioView(Primitive<A> type, Buffer whole) {
        super(type);
        buffer = whole.slice();
        Object array = buffer.isDirect() ? null : NioFields.array(buffer);
        // A CharBuffer over a string has no array, and nothing can write to it.
        base = array == null && !buffer.isDirect() ? buffer : array;
        address = NioFields.address(buffer, array);
        isNative = buffer.isDirect() && hasOrder(ByteOrder.nativeOrder());
        wire = buffer.isDirect() && hasOrder(ByteOrder.LITTLE_ENDIAN) ? bytes() : null;
    }

    private @Nullable ByteBuffer bytes() {
        if (buffer instanceof ByteBuffer bytes) {
            return bytes;
        }
        ByteBuffer origin = NioFields.origin(buffer);
        if (origin == null) {
            return null;
        }
        int start = Math.toIntExact(address - NioFields.address(origin, null));
        return origin.duplicate().clear().slice(start, buffer.capacity() * type.bytes());
    }

    @Override
    @Nullable ByteBuffer wire(int at, int count) {
        return wire == null ? null : wire.slice(at * type.bytes(), count * type.bytes());
    }

    @Override
    void read(int at, Object to, int toAt, int count) {
        if (to instanceof View<?> view) {
            view.write(toAt, this, at, count);
        } else {
            get(type, buffer, at, to, toAt, count);
        }
    }

    @Override
    void write(int at, Object from, int fromAt, int count) {
        if (!(from instanceof NioView<?> view)) {
            put(type, buffer, at, from, fromAt, count);
            return;
        }
        Buffer other = view.buffer;
        switch (type.code()) {
            case 'D' -> ((DoubleBuffer) buffer).put(at, (DoubleBuffer) other, fromAt, count);
            case 'F' -> ((FloatBuffer) buffer).put(at, (FloatBuffer) other, fromAt, count);
            case 'J' -> ((LongBuffer) buffer).put(at, (LongBuffer) other, fromAt, count);
            case 'I' -> ((IntBuffer) buffer).put(at, (IntBuffer) other, fromAt, count);
            case 'S' -> ((ShortBuffer) buffer).put(at, (ShortBuffer) other, fromAt, count);
            case 'C' -> ((CharBuffer) buffer).put(at, (CharBuffer) other, fromAt, count);
            default -> ((ByteBuffer) buffer).put(at, (ByteBuffer) other, fromAt, count);
        }
    }

    static void get(Primitive<?> type, Buffer from, int index, Object array, int at, int count) {
        switch (type.code()) {
            case 'D' -> ((DoubleBuffer) from).get(index, (double[]) array, at, count);
            case 'F' -> ((FloatBuffer) from).get(index, (float[]) array, at, count);
            case 'J' -> ((LongBuffer) from).get(index, (long[]) array, at, count);
            case 'I' -> ((IntBuffer) from).get(index, (int[]) array, at, count);
            case 'S' -> ((ShortBuffer) from).get(index, (short[]) array, at, count);
            case 'C' -> ((CharBuffer) from).get(index, (char[]) array, at, count);
            case 'B' -> ((ByteBuffer) from).get(index, (byte[]) array, at, count);
            default -> {
                boolean[] flags = (boolean[]) array;
                ByteBuffer bytes = (ByteBuffer) from;
                for (int i = 0; i < count; i++) flags[at + i] = bytes.get(index + i) != 0;
            }
        }
    }

    static void put(Primitive<?> type, Buffer to, int index, Object array, int at, int count) {
        switch (type.code()) {
            case 'D' -> ((DoubleBuffer) to).put(index, (double[]) array, at, count);
            case 'F' -> ((FloatBuffer) to).put(index, (float[]) array, at, count);
            case 'J' -> ((LongBuffer) to).put(index, (long[]) array, at, count);
            case 'I' -> ((IntBuffer) to).put(index, (int[]) array, at, count);
            case 'S' -> ((ShortBuffer) to).put(index, (short[]) array, at, count);
            case 'C' -> ((CharBuffer) to).put(index, (char[]) array, at, count);
            case 'B' -> ((ByteBuffer) to).put(index, (byte[]) array, at, count);
            default -> {
                boolean[] flags = (boolean[]) array;
                ByteBuffer bytes = (ByteBuffer) to;
                for (int i = 0; i < count; i++)
                    bytes.put(index + i, (byte) (flags[at + i] ? 1 : 0));
            }
        }
    }

    boolean isReadOnly() {
        return buffer.isReadOnly();
    }

    /** Single bytes have either order. */
    boolean hasOrder(ByteOrder order) {
        return order
                == switch (type.code()) {
                    case 'D' -> ((DoubleBuffer) buffer).order();
                    case 'F' -> ((FloatBuffer) buffer).order();
                    case 'J' -> ((LongBuffer) buffer).order();
                    case 'I' -> ((IntBuffer) buffer).order();
                    case 'S' -> ((ShortBuffer) buffer).order();
                    case 'C' -> ((CharBuffer) buffer).order();
                    default -> order;
                };
    }

    @Override
    NioView<?> nio() {
        return this;
    }

    @Override
    @Nullable Object base() {
        return base;
    }

    @Override
    long address(int index) {
        return address + (long) index * type.bytes();
    }

    @Override
    int run(int index) {
        return Integer.MAX_VALUE;
    }
}
