package io.flinkcollectives.examples.support;

import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;

/** Gives the examples whose results depend on order a fixed one. */
public final class Numbers {
    private Numbers() {}

    /**
     * Deals 0, 1, 2 and so on to the ranks, a batch at a time. With {@code Rounds.count(batch)},
     * the order by round, rank and arrival is then the order of the numbers.
     */
    public static DataStream<Long> inOrder(DataStreamSource<Long> numbers, int batch) {
        return numbers.setParallelism(1)
                .uid("numbers")
                .partitionCustom(
                        (Long number, int ranks) -> (int) (number / batch % ranks),
                        number -> number);
    }
}
