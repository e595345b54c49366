package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.Iterator;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** scan and exclusiveScan with a {@link ReduceFunction}. */
public final class Scan<T> extends Reduction<T, T, T> {
    private static final long serialVersionUID = 1L;

    /** Null in an inclusive scan. */
    private final @Nullable Constant<T> initial;

    public Scan(
            ReduceFunction<T> op,
            TypeInformation<T> type,
            @Nullable Constant<T> initial,
            boolean cumulative) {
        super(Kind.EXCLUSIVE_SCAN, 0, op, type, type, cumulative);
        this.initial = initial;
    }

    @Override
    @Nullable T prepare(Records<T> records) {
        if (records.size() == 1) {
            return records.iterator().next();
        }
        T total = null;
        for (T record : records) {
            total = combine(total, copy(record));
        }
        return total;
    }

    @Override
    @SuppressWarnings("NullAway") // The prefix of null records is null.
    void finish(Iterable<T> records, @Nullable T prefix, int rank, int size, Collector<T> out)
            throws IOException {
        T running = initial == null ? prefix : combine(initial.copy(recordSerializer()), prefix);
        for (Iterator<T> rest = records.iterator(); rest.hasNext(); ) {
            T record = rest.next();
            running = initial == null ? combine(running, record) : running;
            boolean goesOn = rest.hasNext();
            out.collect(goesOn ? copy(running) : running);
            running = initial != null && goesOn ? combine(running, record) : running;
        }
    }
}
