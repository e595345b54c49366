package io.flinkcollectives.benchmarks.jobs;

import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import java.io.Serializable;
import java.util.stream.IntStream;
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
        Amount<T> amount,
        ReduceFunction<T> sum,
        int recordsPerRound)
        implements Serializable {
    static final long KEY_RANGE = 1L << 40;

    /**
     * Makes record {@code tick} of all subtasks, which take turns. With object reuse on, it may
     * change and return the last one.
     */
    interface Maker<T> extends Serializable {
        T make(long tick, @Nullable T last);
    }

    interface Key<T> extends Serializable {
        long of(T record);
    }

    /** The amount of a sum is the sum of the amounts. Unless {@code whole}, it is of a sample. */
    interface Amount<T> extends Serializable {
        long of(T record, boolean whole);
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
                    (record, whole) -> record,
                    Ops.sum(),
                    1_000);

    static final Payload<Event> POJOS =
            new Payload<>(
                    "POJOs",
                    Types.POJO(Event.class),
                    (tick, last) -> {
                        Event event = last == null ? new Event() : last;
                        event.id = scramble(tick);
                        event.amount = (double) (1 + (tick & 0xFFFF));
                        return event;
                    },
                    event -> event.id,
                    (event, whole) -> (long) event.amount,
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
                    double[] array =
                            last == null
                                    ? IntStream.range(0, bytes / Double.BYTES)
                                            .mapToDouble(i -> i % 1021)
                                            .toArray()
                                    : last;
                    // Few enough bits for exact sums.
                    array[0] = (double) (scramble(tick) >>> 20);
                    return array;
                },
                array -> (long) array[0],
                (array, whole) -> {
                    long amount = 0;
                    int step = whole ? 1 : Math.max(1, array.length / 3 - 1);
                    for (int i = 0; i < array.length; i += step) {
                        amount += (2L * i + 1) * (long) array[i];
                    }
                    return amount;
                },
                Ops.sum(),
                1);
    }

    private static long scramble(long tick) {
        return ((tick + 1) * 0x9E3779B97F4A7C15L) >>> 24;
    }

    int destination(T record, int size) {
        return (int) (key.of(record) % size);
    }
}
