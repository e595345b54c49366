package io.flinkcollectives.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.CompositeTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.util.function.SupplierWithException;

/**
 * Wraps a type, so that its serializer throws if two threads use one instance of it, or one mutable
 * value, at once. Avro's serializer changes the value that it copies. As with {@code RowData}, this
 * type gives every caller the same serializer, which they must duplicate.
 */
public final class OneThreadAtATime<T> extends TypeInformation<T> {
    private static final long serialVersionUID = 1L;
    private static final Map<Object, Thread> USERS =
            Collections.synchronizedMap(new IdentityHashMap<>());

    private final TypeInformation<T> type;
    private transient TypeSerializer<T> shared;

    public OneThreadAtATime(TypeInformation<T> type) {
        this.type = type;
    }

    public static <T> TypeInformation<T> of(TypeInformation<T> type) {
        return new OneThreadAtATime<>(type);
    }

    @Override
    public synchronized TypeSerializer<T> createSerializer(SerializerConfig config) {
        if (shared == null) {
            shared = new Guard<>(type.createSerializer(config));
        }
        return shared;
    }

    /** Abstract in Flink 1.20, and gone in 2.0. */
    @SuppressWarnings({"MissingOverride", "deprecation"})
    public TypeSerializer<T> createSerializer(ExecutionConfig config) {
        return createSerializer(config.getSerializerConfig());
    }

    @Override
    public boolean isBasicType() {
        return false;
    }

    @Override
    public boolean isTupleType() {
        return false;
    }

    @Override
    public int getArity() {
        return 1;
    }

    @Override
    public int getTotalFields() {
        return 1;
    }

    @Override
    public Class<T> getTypeClass() {
        return type.getTypeClass();
    }

    @Override
    public boolean isKeyType() {
        return type.isKeyType();
    }

    @Override
    public String toString() {
        return "OneThreadAtATime<" + type + ">";
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof OneThreadAtATime<?> that && type.equals(that.type);
    }

    @Override
    public int hashCode() {
        return type.hashCode();
    }

    @Override
    public boolean canEqual(Object other) {
        return other instanceof OneThreadAtATime;
    }

    /** Holds an object for the time of an action, and lets other threads run meanwhile. */
    @SuppressWarnings("ThreadPriorityCheck")
    private static <R> R holding(Object object, SupplierWithException<R, IOException> action)
            throws IOException {
        Thread other = USERS.putIfAbsent(object, Thread.currentThread());
        if (other != null) {
            throw new IllegalStateException(
                    "The threads "
                            + other.getName()
                            + " and "
                            + Thread.currentThread().getName()
                            + " use one "
                            + object.getClass().getName()
                            + " at once");
        }
        try {
            Thread.yield();
            return action.get();
        } finally {
            USERS.remove(object);
        }
    }

    private static final class Guard<T> extends TypeSerializer<T> {
        private static final long serialVersionUID = 1L;

        private final TypeSerializer<T> serializer;

        Guard(TypeSerializer<T> serializer) {
            this.serializer = serializer;
        }

        private <R> R using(T value, SupplierWithException<R, IOException> action)
                throws IOException {
            return holding(
                    this,
                    value == null || isImmutableType() ? action : () -> holding(value, action));
        }

        @Override
        public T copy(T from) {
            try {
                return using(from, () -> serializer.copy(from));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        @Override
        public T copy(T from, T reuse) {
            return copy(from);
        }

        @Override
        public void serialize(T value, DataOutputView out) throws IOException {
            using(
                    value,
                    () -> {
                        serializer.serialize(value, out);
                        return true;
                    });
        }

        @Override
        public T deserialize(DataInputView in) throws IOException {
            return holding(this, () -> serializer.deserialize(in));
        }

        @Override
        public T deserialize(T reuse, DataInputView in) throws IOException {
            return deserialize(in);
        }

        @Override
        public void copy(DataInputView in, DataOutputView out) throws IOException {
            serialize(deserialize(in), out);
        }

        @Override
        public TypeSerializer<T> duplicate() {
            return new Guard<>(serializer.duplicate());
        }

        @Override
        public boolean isImmutableType() {
            return serializer.isImmutableType();
        }

        @Override
        public T createInstance() {
            return serializer.createInstance();
        }

        @Override
        public int getLength() {
            return serializer.getLength();
        }

        @Override
        public boolean equals(Object other) {
            return other instanceof Guard<?> that && serializer.equals(that.serializer);
        }

        @Override
        public int hashCode() {
            return serializer.hashCode();
        }

        @Override
        public TypeSerializerSnapshot<T> snapshotConfiguration() {
            return new GuardSnapshot<>(this);
        }
    }

    /** Public, as Flink makes it by reflection. */
    public static final class GuardSnapshot<T>
            extends CompositeTypeSerializerSnapshot<T, Guard<T>> {
        public GuardSnapshot() {}

        private GuardSnapshot(Guard<T> guard) {
            super(guard);
        }

        @Override
        protected int getCurrentOuterSnapshotVersion() {
            return 1;
        }

        @Override
        protected TypeSerializer<?>[] getNestedSerializers(Guard<T> guard) {
            return new TypeSerializer<?>[] {guard.serializer};
        }

        @Override
        @SuppressWarnings("unchecked")
        protected Guard<T> createOuterSerializerWithNestedSerializers(TypeSerializer<?>[] nested) {
            return new Guard<>((TypeSerializer<T>) nested[0]);
        }
    }
}
