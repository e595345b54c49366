package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.Records;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Numbers records by an exclusive scan of the ranks' counts, and so reads each only once. */
public final class ZipWithIndex<T> extends Reduction<T, Long, Tuple2<T, Long>> {
    private static final long serialVersionUID = 1L;

    public ZipWithIndex(TypeInformation<T> type, boolean cumulative) {
        super(Kind.EXCLUSIVE_SCAN, 0, Ops.sum(), type, Types.LONG, cumulative);
    }

    @Override
    Long prepare(Records<T> records) {
        return records.size();
    }

    @Override
    void finish(
            Iterable<T> records,
            @Nullable Long before,
            int rank,
            int size,
            Collector<Tuple2<T, Long>> out) {
        long index = before == null ? 0 : before;
        for (T record : records) {
            out.collect(Tuple2.of(record, index++));
        }
    }
}
