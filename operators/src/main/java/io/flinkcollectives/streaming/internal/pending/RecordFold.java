package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.Op;
import io.flinkcollectives.spi.GroupValues;
import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.jspecify.annotations.Nullable;

/** Folds records as they arrive. Null is the empty fold. */
public interface RecordFold<IN, E> extends Serializable {
    /**
     * A divisible fold is divided at this size, whatever the heap, to keep its arrays in bounds.
     */
    long MAX_DIVISIBLE_BYTES = 4L << 30;

    @Nullable E add(@Nullable E folded, IN record);

    @Nullable E merge(@Nullable E left, E right);

    /** Tells whether {@link #add} neither keeps nor changes a record once it has a fold. */
    default boolean onlyReadsLaterRecords() {
        return false;
    }

    /** Tells whether the fold of one record is that record. */
    default boolean startsWithRecord() {
        return false;
    }

    /** Tells whether {@link #merge} neither changes its right fold nor keeps a mutable part. */
    default boolean onlyReadsRightFolds() {
        return false;
    }

    /**
     * Tells whether a fold may grow with its records. It is then {@link Measured}, a round may have
     * any number of entries, and whoever holds one must {@link #divide} it when the heap is short.
     */
    default boolean isDivisible() {
        return false;
    }

    /** Returns small entries that stand for the fold, and share its objects. */
    default List<E> divide(E folded) {
        return List.of(folded);
    }

    /** Says what a fold is, in words that stand in checkpoints. A restore needs the same. */
    String contents();

    /** An aggregate function of ours whose accumulators depend on its settings. */
    interface Configured {
        String settings();
    }

    /** Returns the fold whose records are this one's folds. */
    default RecordFold<E, E> ofFolds() {
        RecordFold<IN, E> original = this;
        return new RecordFold<>() {
            @Override
            public @Nullable E add(@Nullable E folded, E record) {
                return merge(folded, record);
            }

            @Override
            public @Nullable E merge(@Nullable E left, E right) {
                return right == null ? left : original.merge(left, right);
            }

            @Override
            public boolean onlyReadsRightFolds() {
                return original.onlyReadsRightFolds();
            }

            @Override
            public boolean isDivisible() {
                return original.isDivisible();
            }

            @Override
            public List<E> divide(E folded) {
                return original.divide(folded);
            }

            @Override
            public String contents() {
                return original.contents();
            }
        };
    }

    static <T> RecordFold<T, T> of(ReduceFunction<T> op) {
        return new RecordFold<>() {
            @Override
            public @Nullable T add(@Nullable T folded, T record) {
                return merge(folded, record);
            }

            @Override
            public @Nullable T merge(@Nullable T left, T right) {
                return GroupValues.combine(op, left, right);
            }

            @Override
            public String contents() {
                return "the partial results of a ReduceFunction";
            }

            @Override
            public boolean onlyReadsLaterRecords() {
                return op instanceof Op<T>;
            }

            @Override
            public boolean startsWithRecord() {
                return true;
            }
        };
    }

    static <IN, ACC> RecordFold<IN, ACC> of(AggregateFunction<IN, ACC, ?> function) {
        return new RecordFold<>() {
            @Override
            public ACC add(@Nullable ACC folded, IN record) {
                return function.add(record, folded == null ? function.createAccumulator() : folded);
            }

            @Override
            public @Nullable ACC merge(@Nullable ACC left, ACC right) {
                return GroupValues.combine(function::merge, left, right);
            }

            @Override
            public String contents() {
                return "the accumulators of "
                        + (function instanceof Configured ours
                                ? ours.settings()
                                : "an AggregateFunction");
            }
        };
    }
}
