package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.functions.KeySelector;
import org.jspecify.annotations.Nullable;

/** Folds records into a table, with one fold for each key. One thread uses an instance. */
public final class KeyedFold<T, K, A> implements RecordFold<T, KeyTable<K, A>> {
    private static final long serialVersionUID = 1L;

    /** A prime, so that keys which take turns are all sampled. */
    private static final long UPDATES_FOR_A_SAMPLE = 61;

    private static final long UNMEASURED_BYTES = 64 << 10;

    private final KeySelector<T, K> selector;
    final RecordFold<T, A> ofKey;
    private final KeyTableType<K, A> type;
    private final SerializerConfig serializers;
    private transient @Nullable KeyTableSerializer<K, A> serializer;
    private transient boolean foldsGrow;

    public KeyedFold(
            KeySelector<T, K> selector,
            TypeInformation<K> keyType,
            RecordFold<T, A> ofKey,
            TypeInformation<A> foldType,
            SerializerConfig serializers) {
        this.selector = selector;
        this.ofKey = ofKey;
        this.type = new KeyTableType<>(keyType, foldType);
        this.serializers = serializers;
    }

    public TypeInformation<KeyTable<K, A>> type() {
        return type;
    }

    KeyTableSerializer<K, A> serializer() {
        if (serializer == null) {
            return open(serializers);
        }
        return serializer;
    }

    /** What is serialized for other operators needs the configuration of the running job. */
    KeyTableSerializer<K, A> open(SerializerConfig config) {
        serializer = type.createSerializer(config);
        foldsGrow = serializer.folds.getLength() <= 0;
        return serializer;
    }

    /** Tells whether a key's fold may change its size. */
    boolean grows() {
        return foldsGrow;
    }

    @Override
    public KeyTable<K, A> add(@Nullable KeyTable<K, A> folded, T record) {
        KeyTable<K, A> table = folded == null ? new KeyTable<>(4) : folded;
        if (!table.isLarge()) {
            addTo(table, keyOf(record), record);
            return table;
        }
        if (table.waiting == null) {
            table.waiting = new Object[KeyTable.BATCH];
        }
        table.waiting[table.waitingCount++] = record;
        if (table.waitingCount == KeyTable.BATCH) {
            addWaiting(table);
        }
        return table;
    }

    private void addWaiting(KeyTable<K, A> table) {
        if (table.waiting != null) {
            addAll(table, table.waiting, table.waitingCount, new int[table.waitingCount]);
            // With G1, each store into an old array would cost a memory fence.
            table.waiting = null;
            table.waitingCount = 0;
        }
    }

    /** Adds the first records of an array, and notes the indexes of their keys. */
    @SuppressWarnings("unchecked")
    void addAll(KeyTable<K, A> table, Object[] records, int count, int[] indexes) {
        Object[] keys = new Object[count];
        for (int i = 0; i < count; i++) {
            keys[i] = keyOf((T) records[i]);
        }
        if (table.isLarge()) {
            table.prefetch(keys, 0, count);
        }
        for (int i = 0; i < count; i++) {
            indexes[i] = addTo(table, (K) keys[i], (T) records[i]);
        }
    }

    /** Returns the index of the record's key. The fold may keep and change the record. */
    int addTo(KeyTable<K, A> table, K key, T record) {
        KeyTableSerializer<K, A> entries = serializer();
        int index = table.indexOf(key);
        if (index < 0) {
            // The key may be a part of the record.
            K own = entries.keys.copy(key);
            A first = ofKey.add(null, record);
            return table.put(own, first, entries.sizeOf(own, first));
        }
        if (foldsGrow && --table.untilSample <= 0) {
            addAndMeasure(table, index, record);
        } else {
            table.set(index, ofKey.add(table.value(index), record));
        }
        return index;
    }

    K keyOf(T record) {
        K key;
        try {
            key = selector.getKey(record);
        } catch (Exception e) {
            throw new CollectiveException("The KeySelector of byKey failed for " + record, e);
        }
        if (key == null) {
            throw new CollectiveException(
                    "The KeySelector of byKey returned null for "
                            + record
                            + ", but a key must not be null");
        }
        return key;
    }

    /**
     * Measuring every update would cost more than the update, so this one stands for those since
     * the last. For the next it is only a guess: their number depends on it, which would hide rare
     * leaps.
     */
    private void addAndMeasure(KeyTable<K, A> table, int index, T record) {
        SizeEstimator<A> sizes = serializer().foldSizes();
        long before = sizes.sizeOf(table.value(index));
        table.set(index, ofKey.add(table.value(index), record));
        long growth = sizes.sizeOf(table.value(index)) - before;
        long updates =
                1
                        + Math.min(
                                UPDATES_FOR_A_SAMPLE - 1,
                                UNMEASURED_BYTES / Math.max(1, Math.abs(growth)))
                        + sizes.effort() / 8 * 2;
        table.untilSample = (int) Math.min(Integer.MAX_VALUE, updates);
        long expected = Math.max(0, growth) * (table.untilSample - 1);
        table.grow(growth * table.sampled - table.expectedGrowth + expected);
        table.sampled = table.untilSample;
        table.expectedGrowth = expected;
    }

    @Override
    public KeyTable<K, A> merge(@Nullable KeyTable<K, A> left, KeyTable<K, A> right) {
        KeyTableSerializer<K, A> entries = serializer();
        KeyTable<K, A> table = left == null ? new KeyTable<>(right.size()) : left;
        addWaiting(table);
        addWaiting(right);
        for (int i = 0; i < right.size(); i++) {
            table.prefetch(right, i);
            K key = right.key(i);
            A fold = right.value(i);
            int index = table.indexOf(key);
            if (index < 0) {
                table.put(key, fold, entries.sizeOf(key, fold));
            } else {
                long before = entries.sizeOf(null, table.value(index));
                table.set(index, mergeFolds(table.value(index), fold));
                table.grow(entries.sizeOf(null, table.value(index)) - before);
            }
        }
        return table;
    }

    @Nullable A mergeFolds(@Nullable A left, @Nullable A right) {
        return right == null ? left : ofKey.merge(left, right);
    }

    @Override
    public boolean onlyReadsRightFolds() {
        return serializer().keys.isImmutableType() && serializer().folds.isImmutableType();
    }

    @Override
    public boolean isDivisible() {
        return true;
    }

    @Override
    public List<KeyTable<K, A>> divide(KeyTable<K, A> table) {
        addWaiting(table);
        List<KeyTable<K, A>> blocks = new ArrayList<>(1);
        BlockWriter<K, A> writer =
                new BlockWriter<>(serializer(), BlockWriter.BLOCK_BYTES, blocks::add);
        try {
            table.forEach(writer::add);
            writer.flush();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return blocks;
    }

    @Override
    public String contents() {
        return ofKey.contents() + " for each key";
    }
}
