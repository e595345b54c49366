package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * The panes that one sliding window leaves to the next. They never change, and a round gets copies.
 *
 * <p>Folds are combined with two stacks, so a slide costs three merges however many panes a window
 * has. Each older pane has a suffix, its fold with those of the older panes after it, and the newer
 * panes share one fold. When the last suffix is used up, all panes become older ones.
 *
 * <pre>
 * panes     a    b   c | d  e
 * folds     abc  bc  c | de       this window is abc + de, and the next bc + def
 * </pre>
 */
final class SharedPanes<IN, E> {
    /** Measuring a large fold costs more than a merge. */
    private static final int MERGES_FOR_A_MEASUREMENT = 8;

    /** Records that stay until the window that begins at {@code start} has run. */
    private record Pane<E>(long start, long records, long stamp, RecordLog<E> log) {}

    private final RoundRule rule;
    private final OpenRound<IN, E> prototype;
    private final Deque<Pane<E>> panes = new ArrayDeque<>();

    /** Panes of records that were late for some of their windows, and so leave out of turn. */
    private final List<Pane<E>> stragglers = new ArrayList<>();

    private final Deque<RecordLog<E>> suffixes = new ArrayDeque<>();

    /** The fold of the panes without a suffix, or null if that held one which has left. */
    private @Nullable OpenRound<IN, E> newer;

    /** Takes the logs that can be freed once the rounds that were taken have run. */
    private final Consumer<RecordLog<E>> spent;

    private long merged;
    private long nextEnd;
    private long bytes;

    SharedPanes(RoundRule rule, OpenRound<IN, E> prototype, Consumer<RecordLog<E>> spent) {
        this.rule = rule;
        this.prototype = prototype;
        this.spent = spent;
    }

    int size() {
        return panes.size() + stragglers.size();
    }

    long bytes() {
        return bytes;
    }

    /**
     * Returns the bounds of the pane that stays longest. All wait for the window that ends with it.
     */
    TimeWindow lastPane() {
        return new TimeWindow(panes.getLast().start, nextEnd);
    }

    long firstStart() {
        return all().mapToLong(Pane::start).min().orElse(Long.MAX_VALUE);
    }

    long earliestStamp() {
        return all().mapToLong(pane -> pane.log.earliestStamp()).min().orElse(Long.MAX_VALUE);
    }

    private Stream<Pane<E>> all() {
        return Stream.concat(panes.stream(), stragglers.stream());
    }

    /** Adds a pane whose first window is about to run. */
    void add(long start, OpenRound<IN, E> filled) throws IOException {
        Pane<E> pane = new Pane<>(start, filled.records, filled.stamp, filled.log);
        filled.close();
        pane.log.seal();
        bytes += pane.log.bytes();
        if (!panes.isEmpty() && start < panes.getLast().start) {
            stragglers.add(pane);
            return;
        }
        panes.add(pane);
        if (newer != null) {
            mergeKept(newer, pane.log.peek());
            newer.count(pane.records, pane.stamp);
            if (++merged % MERGES_FOR_A_MEASUREMENT == 0) {
                newer.setAside();
            }
        }
    }

    /** Returns a window's entries, and lets go of the panes whose last window it is. */
    Records<E> slide(TimeWindow window) throws IOException {
        Records<E> entries =
                prototype.folds()
                        ? fold(window)
                        : copies(Records.concat(all().map(pane -> pane.log.peek()).toList()));
        while (!panes.isEmpty() && panes.getFirst().start <= window.getStart()) {
            drop(panes.remove());
            if (suffixes.isEmpty()) {
                forgetFolds();
            } else {
                suffixes.remove().clear();
            }
        }
        stragglers.stream().filter(pane -> pane.start <= window.getStart()).forEach(this::drop);
        stragglers.removeIf(pane -> pane.start <= window.getStart());
        nextEnd = window.getEnd() + rule.slide();
        return entries;
    }

    private Records<E> fold(TimeWindow window) throws IOException {
        OpenRound<IN, E> rest = newer == null ? makeSuffixes() : newer;
        OpenRound<IN, E> total = prototype.sibling();
        RecordLog<E> suffix = suffixes.peek();
        if (suffix != null) {
            if (panes.getFirst().start <= window.getStart()) {
                merge(total, suffix.take(suffix.size()));
            } else {
                mergeKept(total, suffix.peek());
            }
        }
        mergeKept(total, rest.log.peek());
        mergeKept(total, rest.heldFold());
        for (Pane<E> pane : stragglers) {
            mergeKept(total, pane.log.peek());
        }
        if (total.bytes() == 0) {
            // The budget knows nothing of it, and it stays too briefly to be worth measuring.
            return total.heldFold();
        }
        spent.accept(total.log);
        return total.log.take(total.close());
    }

    private OpenRound<IN, E> makeSuffixes() throws IOException {
        for (Iterator<Pane<E>> rest = panes.descendingIterator(); rest.hasNext(); ) {
            OpenRound<IN, E> suffix = prototype.sibling();
            mergeKept(suffix, rest.next().log.peek());
            if (!suffixes.isEmpty()) {
                mergeKept(suffix, suffixes.getFirst().peek());
            }
            suffix.close();
            suffix.log.seal();
            suffixes.push(suffix.log);
        }
        newer = prototype.sibling();
        return newer;
    }

    private void merge(OpenRound<IN, E> into, Records<E> folds) throws IOException {
        for (E fold : folds) {
            into.restore(fold, RecordIterator.NO_STAMP);
        }
    }

    /** Merges folds that are needed again. */
    private void mergeKept(OpenRound<IN, E> into, Records<E> folds) throws IOException {
        merge(into, into.onlyReadsRestoredFolds() ? folds : copies(folds));
    }

    /** A merge may change both of its arguments, and whoever gets a record may change that. */
    private Records<E> copies(Records<E> entries) {
        TypeSerializer<E> serializer = prototype.log.serializer();
        return serializer.isImmutableType()
                ? entries
                : entries.map(entry -> entry == null ? entry : serializer.copy(entry));
    }

    private void drop(Pane<E> pane) {
        bytes -= pane.log.bytes();
        pane.log.take(pane.log.size());
        spent.accept(pane.log);
    }

    private void forgetFolds() throws IOException {
        suffixes.forEach(RecordLog::clear);
        suffixes.clear();
        if (newer != null) {
            newer.close();
            newer.log.clear();
            newer = null;
        }
    }

    void write(Segment.SegmentWriter<E> out) throws IOException {
        for (Pane<E> pane : all().toList()) {
            out.segment(segmentOf(pane));
            out.entries(pane.log.peek());
        }
    }

    /** Gives all panes back, as another window than theirs is to run. */
    void moveTo(Segment.SegmentSink<E> sink) throws IOException {
        for (Pane<E> pane : all().toList()) {
            sink.accept(segmentOf(pane), copies(pane.log.peek()).iterator());
            drop(pane);
        }
        panes.clear();
        stragglers.clear();
        forgetFolds();
    }

    private Segment segmentOf(Pane<E> pane) {
        return new Segment(
                Segment.Phase.OPEN,
                new TimeWindow(pane.start, nextEnd),
                1,
                pane.log.size(),
                pane.records,
                pane.stamp);
    }
}
