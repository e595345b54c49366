package io.flinkcollectives.spi;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Topology;
import java.util.List;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.jspecify.annotations.Nullable;

/**
 * The value calls in their batch forms, with which many rounds share one exchange.
 *
 * @param <T> the type of the values
 */
public interface GroupValues<T> extends Communicator.Values<T> {
    /**
     * Moves values that the caller gives away, and returns those of each receive slot.
     *
     * @param sent the values of each send slot, or one entry for all slots
     */
    List<TaggedValues<T>> moveAll(
            Kind kind, int root, @Nullable Topology topology, List<TaggedValues<T>> sent);

    /**
     * Runs a reduce, all-reduce or exclusive scan at each position of the ranks' lists.
     *
     * @param givenAway whether the values may be changed, and returned as results
     */
    List<@Nullable T> foldEach(
            Kind kind, List<@Nullable T> values, ReduceFunction<T> op, int root, boolean givenAway);

    /**
     * Applies an op to two values that it may change, and skips a null. It refuses a null from the
     * op, which would drop both.
     */
    static <T> @Nullable T combine(ReduceFunction<T> op, @Nullable T left, @Nullable T right) {
        if (left == null || right == null) {
            return left == null ? right : left;
        }
        T result;
        try {
            result = op.reduce(left, right);
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new CollectiveException("The op failed: " + e, e);
        }
        if (result == null) {
            throw new CollectiveException(
                    "The op returned null for two values of "
                            + left.getClass().getTypeName()
                            + ". A ReduceFunction, and the merge of an AggregateFunction, must"
                            + " return both combined, since each rank folds only a part.");
        }
        return result;
    }
}
