package io.flinkcollectives.testing;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.spi.Primitives;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;

/**
 * An array's elements in another kind of memory, drawn at random and filled without the product.
 */
final class Relocation {
    private enum Memory {
        ARRAY,
        WRAPPED,
        HEAP_BYTES,
        DIRECT
    }

    private static final int MARGIN = 3;

    private final Object original;
    private final int length;
    private final Memory memory;

    /** Each is a count, a length and a stride, and applies to the view that the one before gave. */
    private final List<int[]> strides = new ArrayList<>();

    private final Object before;
    private final Object array;
    private final ByteBuffer bytes;
    private final List<java.nio.Buffer> given = new ArrayList<>();
    private final int extent;

    /**
     * A {@code plain} one is direct, little-endian and without gaps, as a framework's tensor is.
     */
    Relocation(Object original, Random random, boolean plain) {
        this.original = original;
        this.length = Array.getLength(original);
        this.memory =
                original instanceof boolean[]
                        ? Memory.ARRAY
                        : plain || random.nextBoolean()
                                ? Memory.DIRECT
                                : Memory.values()[random.nextInt(3)];
        int covered = length;
        while (!plain && strides.size() < 2 && random.nextInt(3) == 0) {
            int run = 1 + random.nextInt(random.nextBoolean() ? 3 : covered + 1);
            int count = covered / run + 1;
            int stride = run + random.nextInt(3);
            strides.add(0, new int[] {count, run, stride});
            covered = (count - 1) * stride + run;
        }
        extent = covered;
        before = newArray();
        for (int i = 0; i < extent + 2 * MARGIN && length > 0; i++) {
            System.arraycopy(original, 0, before, i, 1);
        }
        for (int i = 0; i < length; i++) {
            System.arraycopy(original, i, before, place(i), 1);
        }
        array = newArray();
        System.arraycopy(before, 0, array, 0, extent + 2 * MARGIN);
        if (memory == Memory.HEAP_BYTES || memory == Memory.DIRECT) {
            // Elements need not be aligned.
            int skew = random.nextInt(3);
            int size = skew + (extent + 2 * MARGIN) * Primitives.bytes(original.getClass());
            bytes =
                    (memory == Memory.DIRECT
                                    ? ByteBuffer.allocateDirect(size)
                                    : ByteBuffer.allocate(size))
                            .position(skew)
                            .order(
                                    !plain && random.nextInt(3) == 0
                                            ? ByteOrder.BIG_ENDIAN
                                            : ByteOrder.LITTLE_ENDIAN);
            invoke(nio(), "put", array);
        } else {
            bytes = null;
        }
    }

    private Object newArray() {
        return Array.newInstance(original.getClass().getComponentType(), extent + 2 * MARGIN);
    }

    private int place(int index) {
        int at = index;
        for (int i = strides.size() - 1; i >= 0; i--) {
            at = at / strides.get(i)[1] * strides.get(i)[2] + at % strides.get(i)[1];
        }
        return MARGIN + at;
    }

    private Class<?> nioType() {
        String name = original.getClass().getComponentType().getName();
        try {
            return Class.forName(
                    "java.nio."
                            + Character.toUpperCase(name.charAt(0))
                            + name.substring(1)
                            + "Buffer");
        } catch (ClassNotFoundException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    private java.nio.Buffer nio() {
        return (java.nio.Buffer)
                (bytes == null
                        ? invoke(nioType(), "wrap", array)
                        : original instanceof byte[]
                                ? bytes.slice()
                                : invoke(bytes, "as" + nioType().getSimpleName()));
    }

    /** Calls an overloaded method of an object or a class, as NIO's types have little in common. */
    private static Object invoke(Object target, String method, Object... arguments) {
        Class<?> type = target instanceof Class<?> owner ? owner : visible(target);
        try {
            return type.getMethod(
                            method,
                            Arrays.stream(arguments)
                                    .map(Relocation::visible)
                                    .toArray(Class<?>[]::new))
                    .invoke(target, arguments);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    private static Class<?> visible(Object value) {
        Class<?> type = value.getClass();
        while (value instanceof java.nio.Buffer && type.getSuperclass() != java.nio.Buffer.class) {
            type = type.getSuperclass();
        }
        return type;
    }

    /** Returns what a buffer of the original array views, each time through objects of its own. */
    @SuppressWarnings("unchecked")
    Buffer<Object> view(Buffer<Object> part, boolean readOnly) {
        Buffer<Object> all;
        if (memory == Memory.ARRAY) {
            all = Buffer.ofArray(array).slice(MARGIN, extent);
        } else {
            java.nio.Buffer nio =
                    readOnly ? (java.nio.Buffer) invoke(nio(), "asReadOnlyBuffer") : nio();
            given.add(nio.position(MARGIN).limit(MARGIN + extent));
            all = (Buffer<Object>) invoke(Buffer.class, "of", nio);
        }
        for (int[] runs : strides) {
            all = all.strided(runs[0], runs[1], runs[2]);
        }
        Layout<Object> layout = Internals.layout(part);
        all = all.slice(part.offset(), part.length());
        return layout.varies() ? all.blocks(layout.counts(), layout.displacements()) : all;
    }

    /** Copies the elements back to the original, and checks that nothing else has changed. */
    void restore() {
        assertThat(given)
                .allMatch(nio -> nio.position() == MARGIN && nio.limit() == MARGIN + extent);
        if (bytes != null) {
            invoke(nio(), "get", array);
        }
        for (int i = 0; i < length; i++) {
            System.arraycopy(array, place(i), original, i, 1);
            System.arraycopy(array, place(i), before, place(i), 1);
        }
        assertThat(Objects.deepEquals(array, before)).as("the gaps are as they were").isTrue();
    }
}
