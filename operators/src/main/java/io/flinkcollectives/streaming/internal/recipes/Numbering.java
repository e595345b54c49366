package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.util.Collector;

/** Numbers a round's records. It scans the ranks' counts, and so reads each record only once. */
public final class Numbering<T> implements CollectiveFunction<T, Tuple2<T, Long>> {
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
}
