package io.flinkcollectives.internal.element;

import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.reflect.Field;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import org.apache.flink.core.memory.MemoryUtils;
import org.jspecify.annotations.Nullable;

/**
 * Tells where an NIO buffer's elements lie, which its methods do not. Without that, two views of
 * one tensor would pass for different memory, and a {@code FloatBuffer} could not be given to a
 * socket.
 *
 * <p>It reads the buffer's fields through {@code sun.misc.Unsafe}, as Flink's {@code MemorySegment}
 * does, which needs no JVM flag. It never touches an element, and writes nothing.
 */
final class NioFields {
    private static final MethodHandle OFFSET = unsafe("objectFieldOffset", long.class, Field.class);
    private static final MethodHandle ARRAY_START =
            unsafe("arrayBaseOffset", int.class, Class.class);
    private static final MethodHandle LONG =
            unsafe("getLong", long.class, Object.class, long.class);
    private static final MethodHandle OBJECT =
            unsafe("getObject", Object.class, Object.class, long.class);

    private static final long ADDRESS = new Offsets("address").get(Buffer.class);
    private static final Offsets ARRAY = new Offsets("hb");
    private static final Offsets HEAP_BYTES = new Offsets("bb");
    private static final Offsets DIRECT_BYTES = new Offsets("att");

    private NioFields() {}

    /** Returns the array behind a heap buffer, also if that is read-only or a view of bytes. */
    static @Nullable Object array(Buffer buffer) {
        return ARRAY.read(HEAP_BYTES.read(buffer) instanceof Buffer bytes ? bytes : buffer);
    }

    /** Returns the buffer that a direct one was derived from, if there is one. */
    static @Nullable ByteBuffer origin(Buffer buffer) {
        return DIRECT_BYTES.read(buffer) instanceof ByteBuffer bytes ? bytes : null;
    }

    /** Returns the byte at which a buffer starts in its array or, without one, in memory. */
    static long address(Buffer buffer, @Nullable Object array) {
        try {
            return (long) LONG.invokeExact((Object) buffer, ADDRESS)
                    - (array == null ? 0 : (int) ARRAY_START.invokeExact(array.getClass()));
        } catch (Throwable e) {
            throw unreadable(e);
        }
    }

    /** Where each class has the field of one name, or -1. */
    private static final class Offsets extends ClassValue<Long> {
        private final String name;

        Offsets(String name) {
            this.name = name;
        }

        @Override
        protected Long computeValue(Class<?> type) {
            try {
                return (long) OFFSET.invokeExact(type.getDeclaredField(name));
            } catch (NoSuchFieldException e) {
                return type.getSuperclass() == null ? -1L : get(type.getSuperclass());
            } catch (Throwable e) {
                throw unreadable(e);
            }
        }

        @Nullable Object read(Buffer buffer) {
            long offset = get(buffer.getClass());
            try {
                return offset < 0 ? null : (Object) OBJECT.invokeExact((Object) buffer, offset);
            } catch (Throwable e) {
                throw unreadable(e);
            }
        }
    }

    private static MethodHandle unsafe(String name, Class<?> result, Class<?>... parameters) {
        try {
            Object unsafe = MemoryUtils.class.getField("UNSAFE").get(null);
            return MethodHandles.lookup().bind(unsafe, name, methodType(result, parameters));
        } catch (ReflectiveOperationException e) {
            throw unreadable(e);
        }
    }

    private static LinkageError unreadable(Throwable cause) {
        return new LinkageError("This JVM does not show where an NIO buffer lies", cause);
    }
}
