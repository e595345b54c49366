package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.Records;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * barrier. Every round already starts with all ranks agreeing on it, so there is nothing to fold.
 */
public final class Barrier<T> extends Reduction<T, Boolean, T> {
    private static final long serialVersionUID = 1L;

    public Barrier(TypeInformation<T> type) {
        super(Kind.BARRIER, 0, Ops.and(), type, Types.BOOLEAN, false);
    }

    @Override
    @Nullable Boolean prepare(Records<T> records) {
        return null;
    }

    @Override
    void finish(
            Iterable<T> records, @Nullable Boolean nothing, int rank, int size, Collector<T> out) {
        records.forEach(out::collect);
    }
}
