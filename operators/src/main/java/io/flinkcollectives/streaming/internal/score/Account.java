package io.flinkcollectives.streaming.internal.score;

import io.flinkcollectives.streaming.internal.protocol.Note;
import io.flinkcollectives.streaming.internal.protocol.Origin;
import io.flinkcollectives.streaming.internal.protocol.Talk;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * What the Conductor knows of one Intake. It aligns that Intake's totals with barriers: Flink does
 * not in every mode, and progress on the link overtakes them anyway.
 */
final class Account {
    final Origin origin;
    boolean introduced;

    /** The latest totals, including those behind a barrier. */
    long liveRecords;

    long liveUnits;

    /** The totals that cues may admit. */
    long clearRecords;

    long clearUnits;
    boolean ended;

    long admittedRecords;
    long admittedUnits;

    /** The admitted units that have been added to the rank's pending ones. */
    long creditedUnits;

    Talk.Progress progress = new Talk.Progress(0, 0, 0, 0, Talk.Lead.FREE);
    Talk.@Nullable Grant granted;

    private final Deque<Note.Mark> marks = new ArrayDeque<>();
    private long marksPassed;

    Account(Origin origin) {
        this.origin = origin;
    }

    void add(Note.Mark mark) {
        marks.add(mark);
        see(mark.records(), mark.units());
    }

    void add(Talk.Progress latest) {
        progress = latest;
        see(latest.records(), latest.units());
    }

    private void see(long records, long units) {
        liveRecords = Math.max(liveRecords, records);
        liveUnits = Math.max(liveUnits, units);
    }

    /** Clears the totals up to the first barrier whose checkpoint is still under way. */
    void clear(LongPredicate isOver) {
        for (Note.Mark mark; (mark = marks.peek()) != null; marks.remove()) {
            clearUpTo(mark.records(), mark.units());
            ended |= mark.ended();
            if (mark.barrier() != Note.Mark.NO_BARRIER && !isOver.test(mark.barrier())) {
                return;
            }
            marksPassed++;
        }
        if (progress.marks() <= marksPassed) {
            clearUpTo(progress.records(), progress.units());
        }
    }

    private void clearUpTo(long records, long units) {
        clearRecords = Math.max(clearRecords, records);
        clearUnits = Math.max(clearUnits, units);
    }

    /** Returns the checkpoint that this Intake waits behind, or NO_BARRIER. */
    long barrier() {
        return marks.isEmpty() ? Note.Mark.NO_BARRIER : marks.element().barrier();
    }
}
