package io.flinkcollectives.streaming.internal.storage;

import io.flinkcollectives.spi.Primitives;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.time.temporal.Temporal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.ConcurrentModificationException;
import java.util.Date;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.RandomAccess;
import java.util.Set;
import org.apache.flink.api.java.tuple.Tuple;
import org.jspecify.annotations.Nullable;

/**
 * Adds up the objects that a value refers to, as a tree. It keeps no set of those it has seen,
 * which would cost more than the walk, so it gives up on a cycle.
 */
final class ObjectWalker {
    /** More than any tree can take. */
    static final long UNKNOWN = Math.min(1L << 48, Runtime.getRuntime().maxMemory());

    private static final int MAX_DEPTH = 32;

    /** An object's header, and the reference to it. */
    private static final long OBJECT_BYTES = 24;

    private static final long FIELD_BYTES = 8;
    private static final long CONTAINER_BYTES = 64;
    private static final long NODE_BYTES = 40;

    private enum Shape {
        FIELDS,
        COLLECTION,
        MAP
    }

    @SuppressWarnings("ArrayRecordComponent")
    private record ClassLayout(Shape shape, long bytes, Field... references) {}

    private final IdentityHashMap<Class<?>, ClassLayout> layouts = new IdentityHashMap<>(4);

    /** The class of the latest record, which is nearly always that of the next. */
    private Class<?> usualType = Object.class;

    private ClassLayout usualLayout = layoutOf(usualType);

    /** The objects that count for nothing, while {@link #sizeBeyond} runs. */
    private @Nullable Set<Object> seen;

    private long bytes;
    private long objects;

    /** Returns the size of a string, a boxed primitive or a primitive array, and else 0. */
    long sizeOfFlat(Object value) {
        if (value instanceof String text) {
            return 2 * OBJECT_BYTES + text.length();
        }

        if (value.getClass().isArray()) {
            return value instanceof Object[]
                    ? 0
                    : OBJECT_BYTES
                            + (long) Array.getLength(value) * Primitives.bytes(value.getClass());
        }
        if (value instanceof Long || value instanceof Integer || value instanceof Double) {
            return OBJECT_BYTES;
        }
        // To find that an object lacks an interface takes Java 17 longer than all the rest.
        return value.getClass() != usualType
                        && !(value instanceof Tuple)
                        && value instanceof Measured measured
                ? measured.heapBytes()
                : 0;
    }

    /** Returns the value's size, or at least {@link #UNKNOWN}. */
    long sizeOf(Object value) {
        bytes = 0;
        objects = 0;
        try {
            if (value.getClass() == usualType) {
                add(value, usualLayout, 0);
            } else {
                addComposite(value, 0);
            }
        } catch (IllegalAccessException | ConcurrentModificationException | LinkageError e) {
            // The value refers to something that its serializer leaves alone.
            return UNKNOWN;
        }
        return bytes;
    }

    /**
     * Returns the size of what is not in the set, and adds that to it. This is slow, but ends on
     * any graph.
     */
    long sizeBeyond(Object value, Set<Object> known) {
        seen = known;
        long size = sizeOf(value);
        seen = null;
        return size < UNKNOWN ? size : 0;
    }

    /** Returns how many objects the last walk met. */
    long objects() {
        return objects;
    }

    private void add(@Nullable Object value, int depth) throws IllegalAccessException {
        objects++;
        if (seen != null && value != null && (depth >= MAX_DEPTH || !seen.add(value))) {
            return;
        }
        long flat = value == null ? FIELD_BYTES : sizeOfFlat(value);
        bytes += flat;
        if (value != null && flat == 0 && bytes < UNKNOWN) {
            addComposite(value, depth + 1);
        }
    }

    private void addComposite(Object value, int depth) throws IllegalAccessException {
        if (depth > MAX_DEPTH) {
            bytes = UNKNOWN;
        } else if (value instanceof Tuple tuple) {
            bytes += OBJECT_BYTES;
            for (int i = 0; i < tuple.getArity(); i++) {
                add(tuple.getField(i), depth);
            }
        } else if (value instanceof Object[] array) {
            bytes += OBJECT_BYTES;
            for (Object element : array) {
                add(element, depth);
            }
        } else {
            ClassLayout layout = layouts.computeIfAbsent(value.getClass(), ObjectWalker::layoutOf);
            if (depth == 0) {
                usualType = value.getClass();
                usualLayout = layout;
            }
            add(value, layout, depth);
        }
    }

    private void add(Object value, ClassLayout layout, int depth) throws IllegalAccessException {
        bytes += seen != null && layout.bytes == UNKNOWN ? CONTAINER_BYTES : layout.bytes;
        switch (layout.shape) {
            case FIELDS -> {
                for (Field field : layout.references) {
                    add(field.get(value), depth);
                }
            }
            case COLLECTION -> {
                Collection<?> elements = (Collection<?>) value;
                bytes += value instanceof RandomAccess ? 0 : NODE_BYTES * elements.size();
                for (Object element : elements) {
                    add(element, depth);
                }
            }
            case MAP -> {
                for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                    bytes += NODE_BYTES;
                    add(entry.getKey(), depth);
                    add(entry.getValue(), depth);
                }
            }
        }
    }

    /** The JDK's fields are closed to us, so its classes are known by their interfaces. */
    private static ClassLayout layoutOf(Class<?> type) {
        if (Enum.class.isAssignableFrom(type)) {
            return new ClassLayout(Shape.FIELDS, FIELD_BYTES);
        }
        if (type.getModule().isNamed()) {
            if (Collection.class.isAssignableFrom(type)) {
                return new ClassLayout(Shape.COLLECTION, CONTAINER_BYTES);
            }
            if (Map.class.isAssignableFrom(type)) {
                return new ClassLayout(Shape.MAP, 2 * CONTAINER_BYTES);
            }
            if (Temporal.class.isAssignableFrom(type) || Date.class.isAssignableFrom(type)) {
                return new ClassLayout(Shape.FIELDS, CONTAINER_BYTES);
            }
        }
        long bytes = OBJECT_BYTES;
        List<Field> references = new ArrayList<>();
        for (Class<?> level = type; level != null; level = level.getSuperclass()) {
            for (Field field : level.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers())) {
                    continue;
                }
                if (field.getType().isPrimitive()) {
                    bytes += FIELD_BYTES;
                } else if (!level.getModule().isNamed() && field.trySetAccessible()) {
                    references.add(field);
                } else {
                    return new ClassLayout(Shape.FIELDS, UNKNOWN);
                }
            }
        }
        return new ClassLayout(Shape.FIELDS, bytes, references.toArray(Field[]::new));
    }
}
