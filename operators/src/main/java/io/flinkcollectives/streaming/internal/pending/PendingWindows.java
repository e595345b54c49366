package io.flinkcollectives.streaming.internal.pending;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * Rounds in event time, or in processing time by the Conductor's clock. A restored window keeps its
 * bounds, even if the job now has others.
 *
 * <p>Records wait in panes. A pane is what its windows have in common: it begins with the last of
 * them and ends with the first that has not run. Where windows tumble, it is its window.
 */
public final class PendingWindows<IN, E> extends PendingRounds<IN, E> {
    private final RoundRule rule;
    private final boolean eventTime;
    private final OpenRound<IN, E> prototype;
    private final RecordBatch.RecordSink<IN> late;
    private final NavigableMap<TimeWindow, OpenRound<IN, E>> panes =
            new TreeMap<>(DueWindows.BY_END);
    private final SharedPanes<IN, E> shared;
    private final DueWindows due;
    private final List<RecordLog<E>> taken = new ArrayList<>();

    /** The only round whose fold the budget does not know of. */
    private OpenRound<IN, E> filling;

    private @Nullable OpenRound<IN, E> recent;
    private long recentStart;
    private long recentEnd;
    private long clock;

    /** Windows that end by this time take no more records. */
    private long closedUpTo = Long.MIN_VALUE;

    /** The next records came after this watermark, which the group's may not have reached yet. */
    private long followed = Long.MIN_VALUE;

    /** As {@link #closedUpTo}, but without the final watermark. */
    private long passedUpTo = Long.MIN_VALUE;

    private long ranUpTo = Long.MIN_VALUE;

    /** The ranks have told each other of their windows that end by this time. */
    private long agreedUpTo = Long.MIN_VALUE;

    /** Up to this time, a restored window may end where none of the job's own does. */
    private long irregularUpTo = Long.MIN_VALUE;

    /** The restored windows that were due, and stay so though event time may begin afresh. */
    private @Nullable DueWindows restoredDue;

    private long restoredDueUpTo = Long.MIN_VALUE;

    public PendingWindows(
            RoundRule rule, OpenRound<IN, E> prototype, RecordBatch.RecordSink<IN> late) {
        this.rule = rule;
        this.eventTime = rule.type() == RoundRule.Type.EVENT_TIME;
        this.prototype = prototype;
        this.filling = prototype;
        this.late = late;
        this.shared = new SharedPanes<>(rule, prototype, taken::add);
        this.due = new DueWindows(rule);
        this.restoredDue = new DueWindows(rule);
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
            passedUpTo = time == Long.MAX_VALUE ? passedUpTo : time;
            recent = null;
        }
    }

    @Override
    public void follow(long watermark) {
        if (watermark != followed) {
            followed = watermark;
            recent = null;
        }
    }

    @Override
    public void add(IN record, long stamp, boolean marker) throws Exception {
        long time = eventTime ? stamp : clock;
        OpenRound<IN, E> round = recent;
        if (round == null || time < recentStart || time >= recentEnd) {
            long lateUpTo = Math.max(closedUpTo, followed);
            TimeWindow pane = paneOf(time, lateUpTo);
            if (pane == null) {
                if (time <= lateUpTo) {
                    late.add(record, stamp, false);
                }
                return;
            }
            round = turnTo(pane);
            recent = round;
            recentStart =
                    rule.slides()
                            ? Math.max(pane.getStart(), rule.lastEnd(time - 1))
                            : pane.getStart();
            recentEnd =
                    rule.slides()
                            ? Math.min(pane.getStart() + rule.slide(), rule.windowEnd(time))
                            : pane.getEnd();
        }
        round.add(record, stamp);
    }

    /** Returns null for a time that is in no open window. */
    private @Nullable TimeWindow paneOf(long time, long lateUpTo) {
        long start = rule.windowStart(time);
        long end = rule.windowEnd(time);
        if (!rule.slides()) {
            return end - 1 <= lateUpTo ? null : new TimeWindow(start, end);
        }
        long margin = 2 * (rule.millis() + rule.slide());
        checkArgument(
                time > Long.MIN_VALUE + margin && time < Long.MAX_VALUE - margin,
                "The sliding windows of the timestamp %s would not fit a long",
                time);
        long lastEnd = start + rule.millis();
        return lastEnd <= time || lastEnd - 1 <= lateUpTo
                ? null
                : new TimeWindow(start, Math.max(end, rule.windowEnd(lateUpTo + 1)));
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
        return panes.computeIfAbsent(window, key -> prototype.sibling());
    }

    @Override
    public void release(Cue.Run cue, Communicator everyone) {
        if (restoredDue != null) {
            // One of two groups may be new.
            long[] times = {irregularUpTo, restoredDueUpTo, ranUpTo};
            everyone.allReduce(Buffer.of(times), Buffer.of(times), Ops.max());
            irregularUpTo = times[0];
            ranUpTo = times[2];
            due.addFromAll(restoredDue, everyone);
            addEmptyWindows(times[1]);
            restoredDue = null;
            restoredDueUpTo = Long.MIN_VALUE;
        }
        long upTo = cue.last() ? Long.MAX_VALUE : closedUpTo;
        if (!rule.closesWindow(agreedUpTo, upTo) && agreedUpTo >= Math.min(upTo, irregularUpTo)) {
            return;
        }
        DueWindows own = new DueWindows(rule);
        // A sliding pane whose first window is due may have more that are not.
        for (TimeWindow pane = rule.slides() && !panes.isEmpty() ? panes.firstKey() : firstNotDue();
                pane != null && pane.maxTimestamp() <= upTo;
                pane = panes.higherKey(pane)) {
            addWindows(pane, upTo, own);
        }
        if (shared.size() > 0) {
            addWindows(shared.lastPane(), upTo, own);
        }
        agreedUpTo = upTo;
        due.addFromAll(own, everyone);
        addEmptyWindows(passedUpTo);
    }

    private void addWindows(TimeWindow pane, long upTo, DueWindows to) {
        if (rule.slides()) {
            to.addRange(
                    pane.getEnd(), Math.min(pane.getStart() + rule.millis(), rule.lastEnd(upTo)));
        } else {
            to.add(pane);
        }
    }

    /** A window before a due one is closed too, if only by the final watermark. */
    private void addEmptyWindows(long upTo) {
        if (!rule.includesEmpty()) {
            return;
        }
        long first = nextEmptyEnd();
        long last = rule.lastEnd(Math.min(Math.max(upTo, due.lastStamp()), Long.MAX_VALUE - 2));
        if (first <= last && !rule.slides() && first - rule.millis() < ranUpTo) {
            // Windows of another size have covered its beginning, which may have had records.
            if (!due.contains(new TimeWindow(first - rule.millis(), first))) {
                due.add(new TimeWindow(ranUpTo, first));
            }
            first = rule.windowEnd(first);
        }
        due.addRange(first, last);
    }

    /** Returns the end of the first window that would run though empty, or the greatest long. */
    private long nextEmptyEnd() {
        TimeWindow first = due.first();
        long after =
                ranUpTo != Long.MIN_VALUE
                        ? ranUpTo
                        : first == null ? Long.MAX_VALUE : first.getEnd();
        return !rule.includesEmpty() || after > Long.MAX_VALUE - rule.slide()
                ? Long.MAX_VALUE
                : rule.windowEnd(rule.slides() ? after + rule.slide() - 1 : after);
    }

    private @Nullable TimeWindow firstNotDue() {
        return agreedUpTo == Long.MAX_VALUE
                ? null
                : panes.higherKey(new TimeWindow(Long.MAX_VALUE, agreedUpTo + 1));
    }

    @Override
    public long dueRounds() {
        return due.size();
    }

    @Override
    public int batchSize(int limit) {
        int count = 0;
        long bytes = 0;
        long sliding = shared.bytes();
        for (TimeWindow window = due.first();
                window != null && count < limit && bytes < batchBytes(prototype);
                window = due.after(window), count++) {
            if (rule.slides()) {
                sliding +=
                        panesEndingWith(window).values().stream().mapToLong(OpenRound::bytes).sum();
                bytes += sliding;
            } else {
                OpenRound<IN, E> round = panes.get(window);
                bytes += round == null ? 0 : round.bytes();
            }
        }
        return count;
    }

    @Override
    public Round<E> take(long number) throws IOException {
        TimeWindow window = due.takeFirst();
        ranUpTo = Math.max(ranUpTo, window.getEnd());
        if (rule.slides()) {
            return new Round<>(number, slideTo(window), window.maxTimestamp(), window);
        }
        OpenRound<IN, E> round = roundOf(window);
        panes.remove(window);
        recent = recent == round ? null : recent;
        taken.add(round.log);
        long stamp = eventTime ? window.maxTimestamp() : round.stamp;
        return new Round<>(number, round.log.take(round.close()), stamp, window);
    }

    private Records<E> slideTo(TimeWindow window) throws IOException {
        if (shared.size() > 0 && shared.lastPane().getEnd() != window.getEnd()) {
            shared.moveTo(this::restoreEntries);
        }
        Map<TimeWindow, OpenRound<IN, E>> entering = panesEndingWith(window);
        for (Map.Entry<TimeWindow, OpenRound<IN, E>> pane : entering.entrySet()) {
            shared.add(pane.getKey().getStart(), pane.getValue());
        }
        entering.clear();
        recent = null;
        return shared.slide(window);
    }

    private Map<TimeWindow, OpenRound<IN, E>> panesEndingWith(TimeWindow window) {
        return panes.subMap(window, new TimeWindow(window.getEnd(), window.getEnd()));
    }

    @Override
    public void forgetTaken() {
        taken.forEach(RecordLog::forgetTaken);
        taken.clear();
    }

    @Override
    public long waitingRounds() {
        boolean owesEmpty = restoredDue != null && nextEmptyEnd() <= rule.lastEnd(restoredDueUpTo);
        return panes.size() + shared.size() + (owesEmpty ? 1L : 0);
    }

    @Override
    public long nextWindowEnd() {
        TimeWindow next = firstNotDue();
        long empty =
                agreedUpTo == Long.MAX_VALUE
                        ? Long.MAX_VALUE
                        : Math.max(nextEmptyEnd(), rule.windowEnd(agreedUpTo + 1));
        return next == null ? empty : Math.min(empty, next.getEnd());
    }

    @Override
    public long nextDueStamp() {
        return requireNonNull(due.first()).maxTimestamp();
    }

    @Override
    public long earliestStamp() {
        return panes.values().stream()
                .mapToLong(pane -> pane.log.earliestStamp())
                .reduce(shared.earliestStamp(), Math::min);
    }

    /** A mark is the start of the last window that has a record. */
    @Override
    public long mark() {
        return Math.max(
                panes.isEmpty() ? Long.MIN_VALUE : panes.lastKey().getStart(),
                shared.size() == 0 ? Long.MIN_VALUE : shared.lastPane().getStart());
    }

    @Override
    public boolean hasRun(long mark) {
        return (panes.isEmpty() || panes.firstKey().getStart() > mark)
                && shared.firstStart() > mark;
    }

    @Override
    public long bytes() {
        return shared.bytes() + panes.values().stream().mapToLong(OpenRound::bytes).sum();
    }

    /** The next attempt may have another clock, which must make no record late. */
    @Override
    public Position position() {
        return new Position(
                0,
                false,
                eventTime ? closedUpTo : Long.MIN_VALUE,
                Math.max(Math.max(passedUpTo, restoredDueUpTo), due.lastStamp()),
                ranUpTo);
    }

    @Override
    public void write(Segment.SegmentWriter<E> out) throws IOException {
        shared.write(out);
        for (Map.Entry<TimeWindow, OpenRound<IN, E>> window : panes.entrySet()) {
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
        restoredDueUpTo = position.dueUpTo();
        ranUpTo = position.ranUpTo();
    }

    @Override
    public void restore(Segment segment, RecordIterator<E> entries) throws IOException {
        TimeWindow window = requireNonNull(segment.window());
        checkState(
                !rule.includesEmpty() || rule.slides() || isOwn(window),
                "The checkpoint holds records of the window [%s, %s), but the job now has other"
                        + " windows, and includingEmpty() cannot tell which of them are empty."
                        + " Restore the job as it was and stop it with --drain, or give the"
                        + " operator a new uid.",
                window.getStart(),
                window.getEnd());
        if (rule.slides() || segment.phase() == Segment.Phase.CLOSED) {
            addWindows(window, restoredDueUpTo, requireNonNull(restoredDue));
        }
        if (rule.windowEnd(window.maxTimestamp()) != window.getEnd()) {
            irregularUpTo = Math.max(irregularUpTo, window.maxTimestamp());
        }
        restoreEntries(segment, entries);
    }

    private boolean isOwn(TimeWindow window) {
        long time = window.maxTimestamp();
        return window.equals(new TimeWindow(rule.windowStart(time), rule.windowEnd(time)));
    }

    private void restoreEntries(Segment segment, RecordIterator<E> entries) throws IOException {
        OpenRound<IN, E> round = turnTo(requireNonNull(segment.window()));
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
