package io.flinkcollectives.streaming.internal.keyed;

import java.io.Serializable;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.jspecify.annotations.Nullable;

/** Turns a fold, which it may keep, into a result. Null is the empty fold. */
@FunctionalInterface
public interface FoldResult<A, R> extends Serializable {
    R of(@Nullable A fold);

    @SuppressWarnings("NullAway") // The fold of null records is null.
    static <T> FoldResult<T, T> itself() {
        return fold -> fold;
    }

    static <A, R> FoldResult<A, R> of(AggregateFunction<?, A, R> function) {
        return fold -> function.getResult(fold == null ? function.createAccumulator() : fold);
    }
}
