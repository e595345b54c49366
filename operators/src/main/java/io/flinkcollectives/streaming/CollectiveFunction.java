package io.flinkcollectives.streaming;

import org.apache.flink.api.common.functions.Function;
import org.apache.flink.util.Collector;

/**
 * What every rank runs in every round, with a communicator. All ranks must make the same collective
 * calls, also those that have no records.
 *
 * @param <IN> the type of the records
 * @param <OUT> the type of the results
 */
@FunctionalInterface
public interface CollectiveFunction<IN, OUT> extends Function {
    /**
     * Runs one round.
     *
     * @param records this rank's records, which can be read again and again if left unchanged
     */
    void process(Iterable<IN> records, RoundContext context, Collector<OUT> out) throws Exception;

    /**
     * Runs once on every rank after the last round, when the input has ended or the job is drained,
     * even if there was no round. It may use the communicator and the state, and its side inputs
     * are those that a next round would see.
     */
    default void endInput(RoundContext context, Collector<OUT> out) throws Exception {}
}
