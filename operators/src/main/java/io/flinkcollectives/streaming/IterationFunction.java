package io.flinkcollectives.streaming;

import java.util.List;
import org.apache.flink.api.common.functions.Function;
import org.apache.flink.util.Collector;

/**
 * A loop over a round's records. Checkpoints fall between its steps, and after a failure it goes on
 * from the checkpointed step. So keep all that a step needs in the state or the records, or build
 * it from them in {@link #prepare}.
 *
 * <p>At another parallelism the loop goes on if the state was equal on all ranks, and else calls
 * {@link #rescale}. The function may also be a {@link
 * org.apache.flink.api.common.functions.RichFunction}.
 *
 * @param <IN> the type of the records, which must be left unchanged
 * @param <S> the type of the state
 * @param <OUT> the type of the results
 */
public interface IterationFunction<IN, S, OUT> extends Function {
    /**
     * Runs on every rank before {@link #initialize}, and after every restore. What it builds in the
     * function's transient fields is never checkpointed. If it has read the records and the steps
     * do not, they leave the heap, and can still be read from disk.
     */
    default void prepare(Iterable<IN> records, RoundContext context) throws Exception {}

    S initialize(Iterable<IN> records, RoundContext context) throws Exception;

    /** Returns the next state, which may be the given one, changed. */
    S step(S state, Iterable<IN> records, RoundContext context) throws Exception;

    /**
     * Returns this rank's state at another parallelism. It runs on every rank, after {@link
     * #prepare}, if the state was not equal on all old ranks or there was only one. It may use the
     * communicator. By default it refuses, but a single rank's state goes to all.
     *
     * @param oldStates those that fell to this rank, in rank order and perhaps none: the state of
     *     old rank r of p goes to new rank ⌊r·q/p⌋ of q
     */
    default S rescale(List<S> oldStates, Iterable<IN> records, RoundContext context)
            throws Exception {
        throw new UnsupportedOperationException(
                "The checkpoint holds a loop whose state differs between its ranks. Restore at the"
                        + " old parallelism, or override rescale(oldStates, records, context) in "
                        + getClass().getName()
                        + ": it gets the states of the old ranks that fell to this rank, may pass"
                        + " their parts on with the communicator, and returns this rank's state.");
    }

    /** The loop ends when all ranks say so. It is asked before the first step too. */
    boolean isConverged(S state);

    void finish(S state, Iterable<IN> records, RoundContext context, Collector<OUT> out)
            throws Exception;
}
