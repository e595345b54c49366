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
}
