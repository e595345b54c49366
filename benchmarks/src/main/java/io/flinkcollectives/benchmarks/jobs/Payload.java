package io.flinkcollectives.benchmarks.jobs;

import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import java.io.Serializable;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.jspecify.annotations.Nullable;

/** The records of a job: how they are made, picked apart and added. */
record Payload<T>(
        String name,
        TypeInformation<T> type,
        Maker<T> maker,
        Key<T> key,
        ReduceFunction<T> sum,
        int recordsPerRound)
        implements Serializable {
    /** Makes record {@code tick}. With object reuse on, it may change and return the last one. */
    interface Maker<T> extends Serializable {
        T make(long tick, @Nullable T last);
    }

    interface Key<T> extends Serializable {
        long of(T record);
    }

    /** A typical small POJO. */
    public static final class Event {
        public long id;
        public double amount;
        public String kind = "click";
    }

    static final Payload<Long> LONGS =
            new Payload<>(
                    "longs",
                    Types.LONG,
                    (tick, last) -> scramble(tick),
                    record -> record,
                    Ops.sum(),
                    1_000);

    static final Payload<Event> POJOS =
            new Payload<>(
                    "POJOs",
                    Types.POJO(Event.class),
                    (tick, last) -> {
                        Event event = last == null ? new Event() : last;
                        event.id = scramble(tick);
                        event.amount = (double) tick;
                        return event;
                    },
                    event -> event.id,
                    (left, right) -> {
                        left.amount += right.amount;
                        return left;
                    },
                    1_000);

    static Payload<double[]> arrays(int bytes) {
        return new Payload<>(
                Timing.size(bytes) + " arrays",
                PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO,
                (tick, last) -> {
                    double[] array = last == null ? new double[bytes / Double.BYTES] : last;
                    array[0] = (double) scramble(tick);
                    return array;
                },
                array -> (long) array[0],
                Ops.sum(),
                1);
    }

    private static long scramble(long tick) {
        return (tick * 0x9E3779B97F4A7C15L) >>> 24;
    }

    int destination(T record, int size) {
        return (int) (key.of(record) % size);
    }
}
