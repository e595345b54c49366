package io.flinkcollectives.it.operators;

import java.io.Serializable;
import java.util.List;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.types.Row;

/**
 * A record type that carries one long. The long is an affine map, and the op composes maps, so any
 * operand out of order changes a result. Where the type is mutable, the op changes both operands.
 */
record Kit<T>(
        String name,
        TypeInformation<T> type,
        Wrap<T> wrap,
        Unwrap<T> unwrap,
        Overwrite<T> overwrite)
        implements Serializable {
    interface Wrap<T> extends Serializable {
        T apply(long value);
    }

    interface Unwrap<T> extends Serializable {
        long apply(T record);
    }

    interface Overwrite<T> extends Serializable {
        T apply(T record, long value);
    }

    public static class Pojo {
        public long value;
        public String text;
    }

    public record Rec(long value, String text) {}

    /** No POJO, so Kryo serializes it. */
    static final class Opaque {
        private final long[] hidden;

        Opaque(long value) {
            hidden = new long[] {value};
        }
    }

    static final Kit<Long> LONG =
            new Kit<>(
                    "long", Types.LONG, value -> value, record -> record, (record, value) -> value);

    static final Kit<long[]> ARRAY =
            mutable(
                    "array",
                    PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO,
                    value -> new long[] {value},
                    record -> record[0],
                    (record, value) -> record[0] = value);

    static final List<Kit<?>> ALL =
            List.of(
                    LONG,
                    ARRAY,
                    mutable(
                            "POJO",
                            Types.POJO(Pojo.class),
                            value -> {
                                Pojo pojo = new Pojo();
                                pojo.value = value;
                                return pojo;
                            },
                            record -> record.value,
                            (record, value) -> record.value = value),
                    new Kit<>(
                            "record",
                            TypeInformation.of(Rec.class),
                            value -> new Rec(value, "é"),
                            Rec::value,
                            (record, value) -> new Rec(value, null)),
                    mutable(
                            "Row",
                            Types.ROW(Types.LONG, Types.STRING),
                            value -> Row.of(value, null),
                            record -> record.<Long>getFieldAs(0),
                            (record, value) -> record.setField(0, value)),
                    mutable(
                            "Kryo",
                            Types.GENERIC(Opaque.class),
                            Opaque::new,
                            record -> record.hidden[0],
                            (record, value) -> record.hidden[0] = value));

    private interface Setter<T> extends Serializable {
        void set(T record, long value);
    }

    private static <T> Kit<T> mutable(
            String name,
            TypeInformation<T> type,
            Wrap<T> wrap,
            Unwrap<T> unwrap,
            Setter<T> setter) {
        return new Kit<>(
                name,
                type,
                wrap,
                unwrap,
                (record, value) -> {
                    setter.set(record, value);
                    return record;
                });
    }

    static final long IDENTITY = 1L << 32;

    /** The value of a rank's record: an odd factor, and the rank and index as the summand. */
    static long value(int rank, long index) {
        return (2 * (index * 31 + rank) + 3) << 32 | rank * 1_000_000L + index;
    }

    static long index(long value) {
        return (int) value % 1_000_000;
    }

    static int script(long value) {
        return (int) value / 1_000_000;
    }

    static int key(long value) {
        return (int) value % 23;
    }

    /** The subtask that {@code keyBy} gives a value's key to, with Flink's default key groups. */
    static int owner(long value, int parallelism) {
        return ownerOfKey(key(value), parallelism);
    }

    static int ownerOfKey(int key, int parallelism) {
        return KeyGroupRangeAssignment.assignKeyToParallelOperator(
                key, KeyGroupRangeAssignment.DEFAULT_LOWER_BOUND_MAX_PARALLELISM, parallelism);
    }

    static long compose(long first, long then) {
        int factor = (int) (first >> 32) * (int) (then >> 32);
        int summand = (int) first * (int) (then >> 32) + (int) then;
        return (long) factor << 32 | (summand & 0xFFFFFFFFL);
    }

    ReduceFunction<T> op(Hook hook) {
        return (left, right) -> {
            hook.run();
            long result = compose(unwrap.apply(left), unwrap.apply(right));
            T spoiled = overwrite.apply(left, -1);
            return overwrite.apply(result % 2 == 0 ? spoiled : right, result);
        };
    }

    /** Runs inside user code, where a test may throw. */
    interface Hook extends Serializable {
        void run();
    }

    @Override
    public String toString() {
        return name;
    }
}
