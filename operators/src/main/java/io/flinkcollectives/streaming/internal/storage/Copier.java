package io.flinkcollectives.streaming.internal.storage;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.api.java.typeutils.PojoTypeInfo;
import org.apache.flink.api.java.typeutils.runtime.PojoSerializer;
import org.apache.flink.api.java.typeutils.runtime.TupleSerializer;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/**
 * Copies records as their serializer does, and null too. Flink's serializers copy tuples and POJOs
 * by reflection, which this avoids where all fields are immutable. It belongs to the serializer's
 * thread.
 */
public final class Copier<T> implements UnaryOperator<T> {
    /** The JVM compiles each handle anew, so they are kept for as long as their class. */
    private static final ClassValue<Map<List<Field>, MethodHandle>> HANDLES =
            new ClassValue<>() {
                @Override
                protected Map<List<Field>, MethodHandle> computeValue(Class<?> type) {
                    return new ConcurrentHashMap<>();
                }
            };

    private final TypeSerializer<T> serializer;
    private final boolean immutable;
    private final @Nullable Class<?> tupleClass;
    private final Class<?> pojoClass;
    private final @Nullable MethodHandle pojoCopy;

    public Copier(TypeInformation<T> type, TypeSerializer<T> serializer, SerializerConfig config) {
        this.serializer = serializer;
        this.immutable = serializer.isImmutableType();
        this.tupleClass =
                FlatTuples.isFor(serializer)
                        ? ((TupleSerializer<?>) serializer).getTupleClass()
                        : null;
        this.pojoClass = type.getTypeClass();
        this.pojoCopy =
                type instanceof PojoTypeInfo<T> pojo && serializer instanceof PojoSerializer
                        ? handleFor(pojo, config)
                        : null;
    }

    @Override
    @SuppressWarnings("unchecked")
    public T apply(T record) {
        if (immutable || record == null) {
            return record;
        }
        if (record.getClass() == tupleClass) {
            return (T) ((Tuple) record).copy();
        }
        if (pojoCopy == null || record.getClass() != pojoClass) {
            return serializer.copy(record);
        }
        try {
            return (T) (Object) pojoCopy.invokeExact((Object) record);
        } catch (Throwable e) {
            ExceptionUtils.rethrowIfFatalErrorOrOOM(e);
            throw new IllegalStateException("Cannot instantiate " + pojoClass.getName(), e);
        }
    }

    private static @Nullable MethodHandle handleFor(PojoTypeInfo<?> type, SerializerConfig config) {
        Class<?> pojo = type.getTypeClass();
        List<Field> fields = new ArrayList<>();
        for (int i = 0; i < type.getArity(); i++) {
            if (!type.getTypeAt(i).createSerializer(config).isImmutableType()) {
                return null;
            }
            fields.add(type.getPojoFieldAt(i).getField());
        }
        return pojo.isRecord() || Modifier.isAbstract(pojo.getModifiers())
                ? null
                : HANDLES.get(pojo).computeIfAbsent(fields, same -> compose(pojo, fields));
    }

    private static @Nullable MethodHandle compose(Class<?> pojo, List<Field> fields) {
        MethodHandles.Lookup lookup = MethodHandles.lookup();
        MethodType fromAndTo = MethodType.methodType(void.class, Object.class, Object.class);
        try {
            // Takes the copy and the original, sets each field, and returns the copy.
            MethodHandle fill =
                    MethodHandles.dropArguments(
                            MethodHandles.identity(Object.class), 1, Object.class);
            for (Field field : fields) {
                field.setAccessible(true);
                MethodHandle assign =
                        MethodHandles.filterArguments(
                                lookup.unreflectSetter(field), 1, lookup.unreflectGetter(field));
                fill = MethodHandles.foldArguments(fill, assign.asType(fromAndTo));
            }
            MethodHandle create = lookup.unreflectConstructor(pojo.getConstructor());
            return MethodHandles.foldArguments(
                    fill, create.asType(MethodType.methodType(Object.class)));
        } catch (ReflectiveOperationException | RuntimeException e) {
            // The serializer may still have a way.
            return null;
        }
    }
}
