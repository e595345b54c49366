package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.NavigableMap;
import java.util.TreeMap;

/** An Intake of a {@link Model}. It has the least credit, so it is held all the time. */
final class ModelIntake {
    private final ModelJob job;
    final IntakeId origin;

    /** Marks, and watermarks as longs. */
    final Deque<Object> edge = new ArrayDeque<>();

    final Deque<ConductorMessage.Progress> link = new ArrayDeque<>();
    final NavigableMap<Long, Integer> recordsAtBarrier = new TreeMap<>();
    int records;
    long barriers;
    boolean ended;
    ConductorMessage.Grant grant = ConductorMessage.Grant.FIRST;
    private ConductorMessage.Progress reported =
            new ConductorMessage.Progress(0, 0, 0, 0, ConductorMessage.Lead.FREE);
    private int marks;

    long deliveredBarrier;
    long deliveredWatermark = Long.MIN_VALUE;
    boolean deliveredEnd;

    ModelIntake(ModelJob job, int index) {
        this.job = job;
        this.origin = job.id(index);
    }

    /** In event time each record has a window of its own, which a watermark then closes. */
    void takeRecord() {
        records++;
        if (job.kind == ModelJob.Kind.EVENT_TIME) {
            mark(EdgeMessage.Mark.NO_BARRIER);
            edge.add(records * ModelJob.MILLIS - 1);
            mark(EdgeMessage.Mark.NO_BARRIER);
        }
        report();
    }

    void takeBarrier(boolean skips) {
        barriers++;
        if (!skips) {
            recordsAtBarrier.put(barriers, records);
            mark(barriers);
        }
    }

    void end() {
        if (job.kind == ModelJob.Kind.EVENT_TIME) {
            edge.add(Long.MAX_VALUE);
        }
        ended = true;
        mark(EdgeMessage.Mark.NO_BARRIER);
    }

    private ConductorMessage.Lead lead() {
        boolean ahead = job.units(records) - grant.units() >= job.rule().count() * grant.factor();
        return job.rule().waitsForAll() && ahead
                ? ConductorMessage.Lead.HELD
                : ConductorMessage.Lead.FREE;
    }

    boolean isHeld() {
        return !ended
                && (lead() == ConductorMessage.Lead.HELD
                        || records - grant.records() >= 2
                        || recordsAtBarrier.ceilingKey(grant.lastsUntil()) != null);
    }

    void report() {
        boolean news = records != reported.records() || lead() != reported.lead();
        if (news && !ended && (isHeld() || grant.answers() == reported.number())) {
            reported =
                    new ConductorMessage.Progress(
                            reported.number() + 1, marks, records, job.units(records), lead());
            link.add(reported);
        }
    }

    private void mark(long barrier) {
        marks++;
        edge.add(new EdgeMessage.Mark(origin, records, job.units(records), barrier, ended));
    }
}
