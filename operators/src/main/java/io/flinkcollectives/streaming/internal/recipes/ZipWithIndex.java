package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.util.Collector;

/**
 * Numbers records by an exclusive scan of their counts. As a function of a round it scans the
 * ranks' counts, and so reads each record only once. As an aggregate it also runs on the shuffle
 * route.
 */
public final class ZipWithIndex<T>
        implements CollectiveFunction<T, Tuple2<T, Long>>, AggregateFunction<T, Long, Long> {
    private static final long serialVersionUID = 1L;

    @Override
    public void process(Iterable<T> records, RoundContext context, Collector<Tuple2<T, Long>> out) {
        long[] before = {0};
        context.communicator()
                .exclusiveScan(
                        Buffer.of(new long[] {context.recordCount()}),
                        Buffer.of(before),
                        Ops.sum());
        long index = before[0];
        for (T record : records) {
            out.collect(Tuple2.of(record, index++));
        }
    }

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
