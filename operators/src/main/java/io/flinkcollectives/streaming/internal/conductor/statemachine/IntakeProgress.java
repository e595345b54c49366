package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongPredicate;
import org.jspecify.annotations.Nullable;

/**
 * What the Conductor knows of one Intake. It aligns that Intake's totals with barriers: Flink does
 * not in every mode, and progress on the link overtakes them anyway.
 */
final class IntakeProgress {
    final IntakeId origin;
    boolean introduced;

    /** The last checkpoint whose barrier it has reached. */
    long lastBarrier = EdgeMessage.Mark.NO_BARRIER;

    /** The latest totals, including those behind a barrier. */
    long liveRecords;

    long liveUnits;

    /** The totals that cues may admit. */
    long clearRecords;

    long clearUnits;
    boolean ended;

    long admittedRecords;
    long admittedUnits;

    /** About how many of the admitted records no longer wait behind due rounds. */
    long settledRecords;

    /** The admitted units that have been added to the rank's pending ones. */
    long creditedUnits;

    ConductorMessage.Progress progress =
            new ConductorMessage.Progress(0, 0, 0, 0, ConductorMessage.Lead.FREE);
    ConductorMessage.@Nullable Grant granted;

    private final Deque<EdgeMessage.Mark> marks = new ArrayDeque<>();
    private long marksPassed;

    IntakeProgress(IntakeId origin) {
        this.origin = origin;
    }

    void add(EdgeMessage.Mark mark) {
        marks.add(mark);
        see(mark.records(), mark.units());
    }

    void add(ConductorMessage.Progress latest) {
        progress = latest;
        see(latest.records(), latest.units());
    }

    private void see(long records, long units) {
        liveRecords = Math.max(liveRecords, records);
        liveUnits = Math.max(liveUnits, units);
    }

    /** Clears the totals up to the first barrier whose checkpoint is still under way. */
    void clear(LongPredicate isOver) {
        for (EdgeMessage.Mark mark; (mark = marks.peek()) != null; marks.remove()) {
            clearUpTo(mark.records(), mark.units());
            ended |= mark.ended();
            if (mark.barrier() != EdgeMessage.Mark.NO_BARRIER && !isOver.test(mark.barrier())) {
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

    /** Tells whether it has gone on to another mark, as before a watermark, behind a barrier. */
    boolean hasMarkBehindBarrier() {
        return marks.size() > 1 && !origin.isSideInput();
    }

    boolean endsMainInput() {
        return ended && !origin.isSideInput();
    }

    /** Tells whether it waits because it leads the other ranks. */
    boolean isAhead() {
        return !ended && progress.lead() != ConductorMessage.Lead.FREE;
    }
}
