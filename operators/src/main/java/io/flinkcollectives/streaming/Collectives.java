package io.flinkcollectives.streaming;

import io.flinkcollectives.streaming.internal.graph.GroupInput;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * The entry point. It groups a stream's parallel subtasks as ranks, which meet in rounds.
 *
 * <pre>{@code
 * DataStream<double[]> sums = Collectives.on(gradients, Rounds.count(1)).allReduce(Ops.sum());
 * }</pre>
 */
public final class Collectives {
    private Collectives() {}

    /**
     * Makes a group with the input's parallelism, in which subtask i feeds rank i. Behind a
     * partitioner, such as {@code keyBy} or {@code rebalance}, it has the job's default
     * parallelism.
     */
    public static <T> CollectiveStream<T> on(DataStream<T> input, Rounds<? super T> rounds) {
        return new CollectiveStream<>(GroupInput.of(input, rounds.rule(), rounds.marker()), false);
    }
}
