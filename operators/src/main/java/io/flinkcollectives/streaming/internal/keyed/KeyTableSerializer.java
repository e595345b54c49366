package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.Nullables;
import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import java.io.IOException;
import java.util.Objects;
import org.apache.flink.api.common.typeutils.CompositeTypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/**
 * Writes, copies and measures keys and folds. Checkpoints use its format: a count, and then each
 * key and fold as {@link Nullables}. What it reads or copies is a block.
 */
public final class KeyTableSerializer<K, A> extends TypeSerializer<KeyTable<K, A>> {
    private static final long serialVersionUID = 1L;

    final TypeSerializer<K> keys;
    final TypeSerializer<A> folds;
    private transient @Nullable SizeEstimator<K> keySizes;
    private transient @Nullable SizeEstimator<A> foldSizes;

    KeyTableSerializer(TypeSerializer<K> keys, TypeSerializer<A> folds) {
        this.keys = keys;
        this.folds = folds;
    }

    SizeEstimator<A> foldSizes() {
        if (foldSizes == null) {
            foldSizes = new SizeEstimator<>(folds);
        }
        return foldSizes;
    }

    long sizeOf(@Nullable K key, @Nullable A fold) {
        if (keySizes == null) {
            keySizes = new SizeEstimator<>(keys);
        }
        return (key == null ? 0 : keySizes.sizeOf(key)) + foldSizes().sizeOf(fold);
    }

    @Nullable A copyFold(@Nullable A fold) {
        return fold == null ? null : folds.copy(fold);
    }

    @Override
    public void serialize(KeyTable<K, A> table, DataOutputView out) throws IOException {
        out.writeInt(table.size());
        for (int i = 0; i < table.size(); i++) {
            Nullables.write(table.key(i), keys, out);
            Nullables.write(table.value(i), folds, out);
        }
    }

    @Override
    public KeyTable<K, A> deserialize(DataInputView in) throws IOException {
        int size = in.readInt();
        KeyTable<K, A> block = new KeyTable<>(size);
        while (block.size() < size) {
            K key = Nullables.read(keys, in);
            A fold = Nullables.read(folds, in);
            block.append(key, fold, sizeOf(key, fold));
        }
        return block;
    }

    @Override
    public KeyTable<K, A> deserialize(KeyTable<K, A> reuse, DataInputView in) throws IOException {
        return deserialize(in);
    }

    @Override
    public KeyTable<K, A> copy(KeyTable<K, A> table) {
        KeyTable<K, A> block = new KeyTable<>(table.size());
        for (int i = 0; i < table.size(); i++) {
            K key = table.key(i);
            A fold = copyFold(table.value(i));
            block.append(key == null ? null : keys.copy(key), fold, sizeOf(key, fold));
        }
        return block;
    }

    @Override
    public KeyTable<K, A> copy(KeyTable<K, A> table, KeyTable<K, A> reuse) {
        return copy(table);
    }

    @Override
    public void copy(DataInputView in, DataOutputView out) throws IOException {
        serialize(deserialize(in), out);
    }

    @Override
    public KeyTableSerializer<K, A> duplicate() {
        return new KeyTableSerializer<>(keys.duplicate(), folds.duplicate());
    }

    @Override
    public KeyTable<K, A> createInstance() {
        return new KeyTable<>(4);
    }

    @Override
    public boolean isImmutableType() {
        return false;
    }

    @Override
    public int getLength() {
        return -1;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof KeyTableSerializer<?, ?> that
                && keys.equals(that.keys)
                && folds.equals(that.folds);
    }

    @Override
    public int hashCode() {
        return Objects.hash(keys, folds);
    }

    @Override
    public TypeSerializerSnapshot<KeyTable<K, A>> snapshotConfiguration() {
        return new Snapshot<>(this);
    }

    /** Its name stands in checkpoints. */
    public static final class Snapshot<K, A>
            extends CompositeTypeSerializerSnapshot<KeyTable<K, A>, KeyTableSerializer<K, A>> {
        /** For Flink's restore. */
        public Snapshot() {}

        Snapshot(KeyTableSerializer<K, A> serializer) {
            super(serializer);
        }

        @Override
        protected int getCurrentOuterSnapshotVersion() {
            return 1;
        }

        @Override
        protected TypeSerializer<?>[] getNestedSerializers(KeyTableSerializer<K, A> outer) {
            return new TypeSerializer<?>[] {outer.keys, outer.folds};
        }

        @Override
        @SuppressWarnings("unchecked")
        protected KeyTableSerializer<K, A> createOuterSerializerWithNestedSerializers(
                TypeSerializer<?>[] nested) {
            return new KeyTableSerializer<>(
                    (TypeSerializer<K>) nested[0], (TypeSerializer<A>) nested[1]);
        }
    }
}
