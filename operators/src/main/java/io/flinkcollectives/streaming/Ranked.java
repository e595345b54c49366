package io.flinkcollectives.streaming;

import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.util.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A record with the round and the rank that it came from. It is a Flink POJO.
 *
 * @param <T> the type of the record
 */
public final class Ranked<T> {
    public long round;
    public int rank;
    public T value;

    /** For Flink's serializers. */
    @SuppressWarnings("NullAway.Init")
    public Ranked() {}

    public Ranked(long round, int rank, T value) {
        this.round = round;
        this.rank = rank;
        this.value = value;
    }

    @SuppressWarnings("unchecked")
    static <T> TypeInformation<Ranked<T>> typeOf(TypeInformation<T> valueType) {
        return Types.POJO(
                (Class<Ranked<T>>) (Class<?>) Ranked.class,
                Map.of("round", Types.LONG, "rank", Types.INT, "value", valueType));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Ranked<?> that
                && round == that.round
                && rank == that.rank
                && Objects.deepEquals(value, that.value);
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(new Object[] {round, rank, value});
    }

    @Override
    public String toString() {
        return "round " + round + ", rank " + rank + ": " + StringUtils.arrayAwareToString(value);
    }
}
