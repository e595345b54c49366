package io.flinkcollectives.streaming.internal.program;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.Copier;
import io.flinkcollectives.streaming.internal.storage.Records;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * A ready-made operator whose exchange folds one partial value from each rank.
 *
 * @param <T> the type of the records
 * @param <M> the type of the partial values
 * @param <R> the type of the results
 */
public abstract class Reduction<T, M, R> implements ReadyMade<T, R> {
    private static final long serialVersionUID = 1L;

    /** REDUCE, ALL_REDUCE, EXCLUSIVE_SCAN, or BARRIER where nothing is folded. */
    final Kind kind;

    final int root;
    final ReduceFunction<M> op;
    final TypeInformation<T> recordType;
    final TypeInformation<M> partialType;
    final boolean cumulative;
    private transient @Nullable TypeSerializer<T> recordSerializer;
    private transient @Nullable TypeSerializer<M> partialSerializer;
    private transient @Nullable Copier<T> recordCopier;
    private transient @Nullable Copier<M> partialCopier;

    Reduction(
            Kind kind,
            int root,
            ReduceFunction<M> op,
            TypeInformation<T> recordType,
            TypeInformation<M> partialType,
            boolean cumulative) {
        this.kind = kind;
        this.root = root;
        this.op = op;
        this.recordType = recordType;
        this.partialType = partialType;
        this.cumulative = cumulative;
    }

    void open(SerializerConfig serializers, int size) {
        checkArgument(
                root < size, "The root %s is out of range for a group of %s ranks", root, size);
        recordSerializer = recordType.createSerializer(serializers).duplicate();
        partialSerializer = partialType.createSerializer(serializers).duplicate();
        recordCopier = new Copier<>(recordType, recordSerializer, serializers);
        partialCopier = new Copier<>(partialType, partialSerializer, serializers);
    }

    /**
     * Returns this rank's partial value. If {@link #finish} reads the records, they stay as they
     * are.
     */
    abstract @Nullable M prepare(Records<T> records) throws Exception;

    /** Tells which round {@link #finish} is for. */
    void begin(long round, @Nullable TimeWindow window) {}

    /**
     * Emits the results, given the total or this rank's prefix, which it may change. A result has
     * the timestamp of the record that was read last, and before any that of the round.
     */
    abstract void finish(
            Iterable<T> records, @Nullable M folded, int rank, int size, Collector<R> out)
            throws Exception;

    final boolean finishReadsRecords() {
        return kind == Kind.EXCLUSIVE_SCAN || kind == Kind.BARRIER;
    }

    final boolean emitsOn(int rank) {
        return kind != Kind.REDUCE || rank == root;
    }

    final @Nullable M combine(@Nullable M left, @Nullable M right) {
        return GroupValues.combine(op, left, right);
    }

    final TypeSerializer<T> recordSerializer() {
        return requireNonNull(recordSerializer);
    }

    final TypeSerializer<M> partialSerializer() {
        return requireNonNull(partialSerializer);
    }

    final @Nullable M copy(@Nullable M partial) {
        return partial == null ? null : requireNonNull(partialCopier).apply(partial);
    }

    final T copyRecord(T record) {
        return requireNonNull(recordCopier).apply(record);
    }

    @Override
    public final Program<T, R> direct() {
        return new DirectReduction<>(this);
    }

    @Override
    public final Shuffled<T, R> shuffled() {
        return new ShuffledReduction<>(this);
    }
}
