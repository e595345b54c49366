package io.flinkcollectives.streaming;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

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

    /**
     * A round for each sliding event-time window that has a record on any rank. The windows are
     * those of Flink's {@code SlidingEventTimeWindows}. A record is stored or folded once, however
     * many windows it is in.
     */
    public static Rounds<Object> sliding(Duration size, Duration slide) {
        return sliding(size, slide, Duration.ZERO);
    }

    /**
     * As {@link #sliding(Duration, Duration)}, with windows that start {@code offset} after the
     * epoch.
     */
    public static Rounds<Object> sliding(Duration size, Duration slide, Duration offset) {
        RoundRule rule =
                new RoundRule(
                        RoundRule.Type.EVENT_TIME,
                        1,
                        millis(size, "size"),
                        offset.toMillis(),
                        millis(slide, "slide"),
                        false);
        checkArgument(
                Math.max(rule.millis(), rule.slide()) <= Long.MAX_VALUE / 8,
                "Windows of %s that slide by %s are too long",
                size,
                slide);
        return new Rounds<>(rule, null);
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

    /**
     * Also runs the empty windows, from the first record's up to the watermark or the clock, so
     * that a job can notice silence. The end of the input adds none after the last record's.
     */
    public Rounds<T> includingEmpty() {
        checkState(
                rule.hasWindows(),
                "includingEmpty() needs rounds in time: eventTime, sliding or processingTime");
        return new Rounds<>(
                new RoundRule(
                        rule.type(),
                        rule.count(),
                        rule.millis(),
                        rule.offset(),
                        rule.slide(),
                        true),
                marker);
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
