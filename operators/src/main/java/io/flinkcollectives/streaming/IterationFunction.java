package io.flinkcollectives.streaming;

import org.apache.flink.api.common.functions.Function;
import org.apache.flink.util.Collector;

/**
 * A loop over a round's records. Checkpoints fall between its steps, and after a failure it goes on
 * from the checkpointed step. So keep all that a step needs in the state or the records.
 *
 * <p>At another parallelism the loop goes on if the state was equal on all ranks, and else the
 * restore is refused. The function may also be a {@link
 * org.apache.flink.api.common.functions.RichFunction}.
 *
 * @param <IN> the type of the records, which must be left unchanged
 * @param <S> the type of the state
 * @param <OUT> the type of the results
 */
public interface IterationFunction<IN, S, OUT> extends Function {
    S initialize(Iterable<IN> records, RoundContext context) throws Exception;

    /** Returns the next state, which may be the given one, changed. */
    S step(S state, Iterable<IN> records, RoundContext context) throws Exception;

    /** The loop ends when all ranks say so. It is asked before the first step too. */
    boolean isConverged(S state);

    void finish(S state, Iterable<IN> records, RoundContext context, Collector<OUT> out)
            throws Exception;
}
