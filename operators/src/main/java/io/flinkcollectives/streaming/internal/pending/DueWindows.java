package io.flinkcollectives.streaming.internal.pending;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.util.Comparator;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/** A set of windows, in the order in which they run. Years of consecutive ones take two numbers. */
final class DueWindows {
    static final Comparator<TimeWindow> BY_END =
            Comparator.comparingLong(TimeWindow::getEnd).thenComparingLong(TimeWindow::getStart);

    private final RoundRule rule;

    /** Windows of any bounds that are in no range. */
    private final NavigableSet<TimeWindow> singles = new TreeSet<>(BY_END);

    /** The first and the last end of some of the rule's own windows. No two ranges overlap. */
    private final NavigableMap<Long, Long> ranges = new TreeMap<>();

    private long inRanges;

    DueWindows(RoundRule rule) {
        this.rule = rule;
    }

    void add(TimeWindow window) {
        if (!isInRange(window)) {
            singles.add(window);
        }
    }

    /** Adds the rule's windows from one end to another, which are none if that is earlier. */
    void addRange(long firstEnd, long lastEnd) {
        if (firstEnd > lastEnd) {
            return;
        }
        long from = firstEnd;
        long to = lastEnd;
        for (Map.Entry<Long, Long> met = ranges.floorEntry(to);
                met != null && met.getValue() >= from - rule.slide();
                met = ranges.floorEntry(to)) {
            ranges.remove(met.getKey());
            inRanges -= count(met.getKey(), met.getValue());
            from = Math.min(from, met.getKey());
            to = Math.max(to, met.getValue());
        }
        ranges.put(from, to);
        inRanges += count(from, to);
        singles.subSet(endingAt(firstEnd), true, endingAt(lastEnd), true).removeIf(this::isInRange);
    }

    private long count(long firstEnd, long lastEnd) {
        return Long.divideUnsigned(lastEnd - firstEnd, rule.slide()) + 1;
    }

    private TimeWindow endingAt(long end) {
        return new TimeWindow(end - rule.millis(), end);
    }

    private boolean isInRange(TimeWindow window) {
        Map.Entry<Long, Long> range = ranges.floorEntry(window.getEnd());
        return range != null
                && window.getEnd() <= range.getValue()
                && window.equals(endingAt(rule.lastEnd(window.maxTimestamp())));
    }

    boolean contains(TimeWindow window) {
        return singles.contains(window) || isInRange(window);
    }

    /** Returns how many there are, or so many that the difference will never show. */
    long size() {
        return singles.size()
                + (inRanges < 0 || inRanges > Long.MAX_VALUE / 4 ? Long.MAX_VALUE / 4 : inRanges);
    }

    @Nullable TimeWindow first() {
        return earlier(
                singles.isEmpty() ? null : singles.first(),
                ranges.isEmpty() ? null : ranges.firstKey());
    }

    @Nullable TimeWindow after(TimeWindow window) {
        long end = rule.windowEnd(window.maxTimestamp());
        end = BY_END.compare(endingAt(end), window) > 0 ? end : rule.windowEnd(end);
        return earlier(
                singles.higher(window),
                isInRange(endingAt(end)) ? Long.valueOf(end) : ranges.higherKey(end));
    }

    private @Nullable TimeWindow earlier(@Nullable TimeWindow single, @Nullable Long end) {
        return end == null || (single != null && BY_END.compare(single, endingAt(end)) < 0)
                ? single
                : endingAt(end);
    }

    /** Returns the last millisecond of the last window that has an end, or the least long. */
    long lastStamp() {
        TimeWindow single = singles.lower(new TimeWindow(Long.MIN_VALUE, Long.MAX_VALUE));
        return Math.max(
                single == null ? Long.MIN_VALUE : single.maxTimestamp(),
                ranges.isEmpty() ? Long.MIN_VALUE : ranges.lastEntry().getValue() - 1);
    }

    TimeWindow takeFirst() {
        TimeWindow first = requireNonNull(first());
        if (!singles.remove(first)) {
            long lastEnd = requireNonNull(ranges.remove(first.getEnd()));
            if (lastEnd > first.getEnd()) {
                ranges.put(first.getEnd() + rule.slide(), lastEnd);
            }
            inRanges--;
        }
        return first;
    }

    /** Adds what each rank has found. All ranks call this together. */
    void addFromAll(DueWindows own, Communicator everyone) {
        LongStream.Builder message = LongStream.builder().add(own.singles.size());
        own.singles.forEach(window -> message.add(window.getStart()).add(window.getEnd()));
        own.ranges.forEach((first, last) -> message.add(first).add(last));
        for (long[] pairs :
                everyone.values(PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO)
                        .allGather(message.build().toArray())) {
            for (int i = 1; i < requireNonNull(pairs).length; i += 2) {
                if (i < 2 * pairs[0]) {
                    add(new TimeWindow(pairs[i], pairs[i + 1]));
                } else {
                    addRange(pairs[i], pairs[i + 1]);
                }
            }
        }
    }
}
