package io.flinkcollectives.streaming;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.io.Serializable;
import java.time.Duration;
import org.apache.flink.api.common.functions.FilterFunction;
import org.jspecify.annotations.Nullable;

/**
 * When the ranks meet. A rank whose input has ended goes on taking part with no records, and a
 * short last round runs.
 *
 * @param <T> the type of the records
 */
public final class Rounds<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final RoundRule rule;
    private final @Nullable FilterFunction<T> marker;

    private Rounds(RoundRule rule, @Nullable FilterFunction<T> marker) {
        this.rule = rule;
        this.marker = marker;
    }

    /** One round, over all records, even if there are none. */
    public static Rounds<Object> endOfInput() {
        return of(RoundRule.Type.END_OF_INPUT, 1, 0, 0);
    }

    /** A round whenever every rank has so many records. */
    public static Rounds<Object> count(int recordsPerRank) {
        return count(recordsPerRank, 0);
    }

    /** As {@link #count(int)}, but short rounds run once a record has waited {@code maxDelay}. */
    public static Rounds<Object> count(int recordsPerRank, Duration maxDelay) {
        return count(recordsPerRank, millis(maxDelay, "maxDelay"));
    }

    /** A round for each tumbling event-time window that has a record on any rank. */
    public static Rounds<Object> eventTime(Duration size) {
        return eventTime(size, Duration.ZERO);
    }

    /** As {@link #eventTime(Duration)}, with windows that start {@code offset} after the epoch. */
    public static Rounds<Object> eventTime(Duration size, Duration offset) {
        return of(RoundRule.Type.EVENT_TIME, 1, millis(size, "size"), offset.toMillis());
    }

    /** A round for each tumbling window of one shared clock that has a record on any rank. */
    public static Rounds<Object> processingTime(Duration size) {
        return of(RoundRule.Type.PROCESSING_TIME, 1, millis(size, "size"), 0);
    }

    /** A round whenever every rank has a marker: its records up to and with that marker. */
    public static <T> Rounds<T> until(FilterFunction<T> isLast) {
        return new Rounds<>(
                new RoundRule(RoundRule.Type.UNTIL, 1, 0, 0), requireNonNull(isLast, "isLast"));
    }

    private static Rounds<Object> count(int recordsPerRank, long maxDelayMillis) {
        checkArgument(
                recordsPerRank > 0, "recordsPerRank must be positive, but is %s", recordsPerRank);
        return of(RoundRule.Type.COUNT, recordsPerRank, maxDelayMillis, 0);
    }

    private static Rounds<Object> of(RoundRule.Type type, int count, long millis, long offset) {
        return new Rounds<>(new RoundRule(type, count, millis, offset), null);
    }

    private static long millis(Duration duration, String name) {
        checkArgument(
                duration.toMillis() > 0, "%s must be at least 1 ms, but is %s", name, duration);
        return duration.toMillis();
    }

    RoundRule rule() {
        return rule;
    }

    @Nullable FilterFunction<T> marker() {
        return marker;
    }
}
