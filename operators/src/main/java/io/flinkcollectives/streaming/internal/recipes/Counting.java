package io.flinkcollectives.streaming.internal.recipes;

import org.apache.flink.api.common.functions.AggregateFunction;

/** Counts records. Its exclusive scan numbers them where {@link Numbering} cannot run. */
public final class Counting<T> implements AggregateFunction<T, Long, Long> {
    private static final long serialVersionUID = 1L;

    @Override
    public Long createAccumulator() {
        return 0L;
    }

    @Override
    public Long add(T record, Long count) {
        return count + 1;
    }

    @Override
    public Long merge(Long left, Long right) {
        return left + right;
    }

    @Override
    public Long getResult(Long count) {
        return count;
    }
}
