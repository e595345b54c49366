package io.flinkcollectives.streaming.internal.keyed;

import java.util.Objects;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/** The type of a {@link KeyTable}. */
final class KeyTableType<K, A> extends TypeInformation<KeyTable<K, A>> {
    private static final long serialVersionUID = 1L;

    private final TypeInformation<K> keys;
    private final TypeInformation<A> folds;

    KeyTableType(TypeInformation<K> keys, TypeInformation<A> folds) {
        this.keys = keys;
        this.folds = folds;
    }

    @Override
    public KeyTableSerializer<K, A> createSerializer(SerializerConfig config) {
        return new KeyTableSerializer<>(
                keys.createSerializer(config).duplicate(),
                folds.createSerializer(config).duplicate());
    }

    /** Abstract in Flink 1.20, and gone in 2.0. */
    @SuppressWarnings({"MissingOverride", "deprecation"})
    public TypeSerializer<KeyTable<K, A>> createSerializer(ExecutionConfig config) {
        return createSerializer(config.getSerializerConfig());
    }

    @Override
    @SuppressWarnings("unchecked")
    public Class<KeyTable<K, A>> getTypeClass() {
        return (Class<KeyTable<K, A>>) (Class<?>) KeyTable.class;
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
    public boolean isKeyType() {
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
    public boolean canEqual(Object other) {
        return other instanceof KeyTableType;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof KeyTableType<?, ?> that
                && keys.equals(that.keys)
                && folds.equals(that.folds);
    }

    @Override
    public int hashCode() {
        return Objects.hash(keys, folds);
    }

    @Override
    public String toString() {
        return "KeyTable<" + keys + ", " + folds + ">";
    }
}
