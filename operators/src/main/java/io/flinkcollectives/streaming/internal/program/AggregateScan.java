package io.flinkcollectives.streaming.internal.program;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.Records;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** scan and exclusiveScan with an {@link AggregateFunction}. */
public final class AggregateScan<T, ACC, R> extends Reduction<T, ACC, Tuple2<T, R>> {
    private static final long serialVersionUID = 1L;

    private final AggregateFunction<T, ACC, R> function;
    private final boolean inclusive;

    public AggregateScan(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<T> type,
            TypeInformation<ACC> accumulatorType,
            boolean inclusive,
            boolean cumulative) {
        super(Kind.EXCLUSIVE_SCAN, 0, function::merge, type, accumulatorType, cumulative);
        this.function = function;
        this.inclusive = inclusive;
    }

    @Override
    @Nullable ACC prepare(Records<T> records) {
        ACC total = null;
        for (T record : records) {
            total = add(record, total == null ? function.createAccumulator() : total);
        }
        return total;
    }

    @Override
    void finish(
            Iterable<T> records,
            @Nullable ACC prefix,
            int rank,
            int size,
            Collector<Tuple2<T, R>> out) {
        ACC running = prefix == null ? function.createAccumulator() : prefix;
        for (T record : records) {
            running = inclusive ? add(record, running) : running;
            // A result may be a part of its accumulator.
            R result = function.getResult(requireNonNull(copy(running)));
            running = inclusive ? running : add(record, running);
            out.collect(Tuple2.of(record, result));
        }
    }

    /** The accumulator may keep and change what it is given. */
    private ACC add(T record, ACC accumulator) {
        return function.add(copyRecord(record), accumulator);
    }
}
