package io.flinkcollectives.streaming.internal.pending;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * Rounds in event time, or in processing time by the Conductor's clock. A restored window keeps its
 * bounds, even if the job now has others.
 */
public final class PendingWindows<IN, E> extends PendingRounds<IN, E> {
    private static final Comparator<TimeWindow> BY_END =
            Comparator.comparingLong(TimeWindow::getEnd).thenComparingLong(TimeWindow::getStart);

    private final RoundRule rule;
    private final boolean eventTime;
    private final OpenRound<IN, E> prototype;
    private final RecordBatch.RecordSink<IN> late;
    private final NavigableMap<TimeWindow, OpenRound<IN, E>> windows = new TreeMap<>(BY_END);
    private final NavigableSet<TimeWindow> due = new TreeSet<>(BY_END);
    private final List<RecordLog<E>> taken = new ArrayList<>();

    /** The only round whose fold the budget does not know of. */
    private OpenRound<IN, E> filling;

    private @Nullable OpenRound<IN, E> recent;
    private long recentStart;
    private long recentEnd;
    private long clock;

    /** Windows that end by this time take no more records. */
    private long closedUpTo = Long.MIN_VALUE;

    /** The ranks have told each other of their windows that end by this time. */
    private long agreedUpTo = Long.MIN_VALUE;

    /** Up to this time, a restored window may end where none of the job's own does. */
    private long irregularUpTo = Long.MIN_VALUE;

    /** The restored windows that were due, and stay so though event time may begin afresh. */
    private @Nullable Set<TimeWindow> restoredDue = new HashSet<>();

    public PendingWindows(
            RoundRule rule, OpenRound<IN, E> prototype, RecordBatch.RecordSink<IN> late) {
        this.rule = rule;
        this.eventTime = rule.type() == RoundRule.Type.EVENT_TIME;
        this.prototype = prototype;
        this.filling = prototype;
        this.late = late;
    }

    @Override
    public void tick(long now) {
        clock = now;
    }

    @Override
    public void watermark(long watermark) {
        long time = eventTime ? watermark : clock - 1;
        if (time > closedUpTo) {
            closedUpTo = time;
            recent = null;
        }
    }

    @Override
    public void add(IN record, long stamp, boolean marker) throws Exception {
        long time = eventTime ? stamp : clock;
        OpenRound<IN, E> round = recent;
        if (round == null || time < recentStart || time >= recentEnd) {
            TimeWindow window = new TimeWindow(rule.windowStart(time), rule.windowEnd(time));
            if (window.maxTimestamp() <= closedUpTo) {
                late.add(record, stamp, false);
                return;
            }
            round = turnTo(window);
            recent = round;
            recentStart = window.getStart();
            recentEnd = window.getEnd();
        }
        round.add(record, stamp);
    }

    private OpenRound<IN, E> turnTo(TimeWindow window) throws IOException {
        OpenRound<IN, E> round = roundOf(window);
        if (round != filling) {
            filling.setAside();
            filling = round;
        }
        return round;
    }

    private OpenRound<IN, E> roundOf(TimeWindow window) {
        return windows.computeIfAbsent(window, key -> prototype.sibling());
    }

    @Override
    public void release(Cue.Run cue, Communicator everyone) {
        if (restoredDue != null) {
            irregularUpTo = everyone.allReduce(irregularUpTo, Ops.max());
            agreeOnDue(List.copyOf(restoredDue), everyone);
            restoredDue = null;
        }
        long upTo = cue.last() ? Long.MAX_VALUE : closedUpTo;
        if (!rule.closesWindow(agreedUpTo, upTo) && agreedUpTo >= Math.min(upTo, irregularUpTo)) {
            return;
        }
        List<TimeWindow> own = new ArrayList<>();
        for (TimeWindow window = firstNotDue();
                window != null && window.maxTimestamp() <= upTo;
                window = windows.higherKey(window)) {
            own.add(window);
        }
        agreedUpTo = upTo;
        agreeOnDue(own, everyone);
    }

    private void agreeOnDue(List<TimeWindow> own, Communicator everyone) {
        long[] ownBounds = new long[2 * own.size()];
        Arrays.setAll(
                ownBounds, i -> i % 2 == 0 ? own.get(i / 2).getStart() : own.get(i / 2).getEnd());
        for (long[] bounds :
                everyone.values(PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO)
                        .allGather(ownBounds)) {
            for (int i = 0; i < requireNonNull(bounds).length; i += 2) {
                due.add(new TimeWindow(bounds[i], bounds[i + 1]));
            }
        }
    }

    private @Nullable TimeWindow firstNotDue() {
        return agreedUpTo == Long.MAX_VALUE
                ? null
                : windows.higherKey(new TimeWindow(Long.MAX_VALUE, agreedUpTo + 1));
    }

    @Override
    public long dueRounds() {
        return due.size();
    }

    @Override
    public int batchSize(int limit) {
        int count = 0;
        long bytes = 0;
        for (Iterator<TimeWindow> rest = due.iterator();
                rest.hasNext() && count < limit && bytes < batchBytes(prototype);
                count++) {
            OpenRound<IN, E> round = windows.get(rest.next());
            bytes += round == null ? 0 : round.bytes();
        }
        return count;
    }

    @Override
    public Round<E> take(long number) throws IOException {
        TimeWindow window = requireNonNull(due.pollFirst());
        OpenRound<IN, E> round = roundOf(window);
        windows.remove(window);
        recent = recent == round ? null : recent;
        taken.add(round.log);
        long stamp = eventTime ? window.maxTimestamp() : round.stamp;
        return new Round<>(number, round.log.take(round.close()), stamp, window);
    }

    @Override
    public void forgetTaken() {
        taken.forEach(RecordLog::forgetTaken);
        taken.clear();
    }

    @Override
    public long waitingRounds() {
        return windows.size();
    }

    @Override
    public long nextWindowEnd() {
        TimeWindow next = firstNotDue();
        return next == null ? Long.MAX_VALUE : next.getEnd();
    }

    @Override
    public long nextDueStamp() {
        return due.first().maxTimestamp();
    }

    @Override
    public long bytes() {
        return windows.values().stream().mapToLong(round -> round.bytes()).sum();
    }

    /** The next attempt may have another clock, which must make no record late. */
    @Override
    public Position position() {
        return new Position(0, false, eventTime ? closedUpTo : Long.MIN_VALUE);
    }

    @Override
    public void write(Segment.SegmentWriter<E> out) throws IOException {
        for (Map.Entry<TimeWindow, OpenRound<IN, E>> window : windows.entrySet()) {
            OpenRound<IN, E> round = window.getValue();
            out.segment(
                    new Segment(
                            isDue(window.getKey()) ? Segment.Phase.CLOSED : Segment.Phase.OPEN,
                            window.getKey(),
                            1,
                            round.entries(),
                            round.records,
                            round.stamp));
            out.entries(round.log.peek());
            out.entries(round.heldFold());
        }
    }

    private boolean isDue(TimeWindow window) {
        return window.maxTimestamp() <= closedUpTo
                || due.contains(window)
                || (restoredDue != null && restoredDue.contains(window));
    }

    @Override
    public void restore(Position position) {
        closedUpTo = position.closedUpTo();
    }

    @Override
    public void restore(Segment segment, RecordIterator<E> entries) throws IOException {
        TimeWindow window = requireNonNull(segment.window());
        if (segment.phase() == Segment.Phase.CLOSED) {
            requireNonNull(restoredDue).add(window);
        }
        if (rule.windowEnd(window.maxTimestamp()) != window.getEnd()) {
            irregularUpTo = Math.max(irregularUpTo, window.maxTimestamp());
        }
        OpenRound<IN, E> round = turnTo(window);
        round.count(segment.records(), segment.stamp());
        for (long i = 0; i < segment.entries(); i++) {
            round.restore(entries.next(), entries.stamp());
        }
    }

    @Override
    public void restoreEntry(E entry, @Nullable TimeWindow window, long stamp, boolean closes)
            throws IOException {
        restore(
                new Segment(
                        closes ? Segment.Phase.CLOSED : Segment.Phase.OPEN, window, 1, 1, 1, stamp),
                RecordIterator.of(Collections.singleton(entry).iterator(), stamp));
    }
}
