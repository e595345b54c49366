package io.flinkcollectives.streaming;

import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.StringUtils;
import org.jspecify.annotations.Nullable;

/**
 * A recipe's result with the round and the window that it belongs to. It is a Flink POJO.
 *
 * @param <T> the type of the result
 */
public final class RoundResult<T> {
    public long round;

    /** Both bounds are 0 for a round that is not in time. */
    public long windowStart;

    public long windowEnd;
    public T value;

    /** For Flink's serializers. */
    @SuppressWarnings("NullAway.Init")
    public RoundResult() {}

    public RoundResult(long round, @Nullable TimeWindow window, T value) {
        this.round = round;
        this.windowStart = window == null ? 0 : window.getStart();
        this.windowEnd = window == null ? 0 : window.getEnd();
        this.value = value;
    }

    /** Returns the window of a round in event or processing time. */
    public Optional<TimeWindow> window() {
        return windowStart == windowEnd
                ? Optional.empty()
                : Optional.of(new TimeWindow(windowStart, windowEnd));
    }

    @SuppressWarnings("unchecked")
    static <T> TypeInformation<RoundResult<T>> typeOf(TypeInformation<T> valueType) {
        return Types.POJO(
                (Class<RoundResult<T>>) (Class<?>) RoundResult.class,
                Map.of(
                        "round",
                        Types.LONG,
                        "windowStart",
                        Types.LONG,
                        "windowEnd",
                        Types.LONG,
                        "value",
                        valueType));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof RoundResult<?> that
                && round == that.round
                && window().equals(that.window())
                && Objects.deepEquals(value, that.value);
    }

    @Override
    public int hashCode() {
        return Arrays.deepHashCode(new Object[] {round, window(), value});
    }

    @Override
    public String toString() {
        return "round "
                + round
                + (window().isEmpty() ? "" : " [" + windowStart + ", " + windowEnd + ")")
                + ": "
                + StringUtils.arrayAwareToString(value);
    }
}
