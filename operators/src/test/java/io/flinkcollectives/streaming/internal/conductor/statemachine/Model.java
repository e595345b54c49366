package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.LinkMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * A small job around a real {@link ConductorStateMachine}, in which every message can be delayed.
 * Each Intake has the smallest window, so holding and granting happen all the time.
 */
final class Model implements ConductorStateMachine.Effects {
    /**
     * What to explore.
     *
     * @param blocks whether Flink blocks a channel behind a barrier, as in EXACTLY_ONCE
     * @param sharedUpstream whether one held Intake stops the records of all
     */
    record Job(
            List<Integer> records,
            int ranks,
            int count,
            int checkpoints,
            boolean blocks,
            boolean aborts,
            boolean sharedUpstream) {}

    private static final class Intake {
        IntakeId origin;
        int records;
        int barriers;
        int marks;
        boolean ended;
        LinkMessage.Grant grant = new LinkMessage.Grant(0, 0, 1, 0, false);
        LinkMessage.Progress reported = new LinkMessage.Progress(0, 0, 0, 0, LinkMessage.Lead.FREE);
        final Deque<EdgeMessage.Mark> edge = new ArrayDeque<>();
        final Deque<LinkMessage.Progress> link = new ArrayDeque<>();
        final List<Integer> recordsAtBarrier = new ArrayList<>();
        int barriersDelivered;
        boolean endDelivered;
        int admitted;
    }

    private final Job job;
    private final ConductorStateMachine score;
    private final List<Intake> intakes = new ArrayList<>();
    private final int[] unacknowledged;
    private final int[] pending;
    private final Set<Integer> aborted = new TreeSet<>();
    private int checkpointsOver;
    private boolean inputEnded;
    private boolean lastCued;
    private boolean undecided;
    private long now;

    Model(Job job) {
        this.job = job;
        score =
                new ConductorStateMachine(
                        List.of(new RoundRule(RoundRule.Type.COUNT, job.count, 0, 0)),
                        Set.of(),
                        1_000,
                        Long.MAX_VALUE,
                        this);
        unacknowledged = new int[job.ranks];
        pending = new int[job.ranks];
        score.formed(job.ranks, job.ranks);
        // Each Rank's first report is outstanding too.
        Arrays.fill(unacknowledged, 1);
        for (int index = 0; index < job.records.size(); index++) {
            Intake intake = new Intake();
            intake.origin = new IntakeId(0, index, job.records.size());
            intakes.add(intake);
            score.introduce(new EdgeMessage.Introduction(intake.origin, null, null));
        }
    }

    /** Returns all that can happen next, always in the same order. */
    List<Runnable> events() {
        List<Runnable> events = new ArrayList<>();
        for (Intake intake : intakes) {
            addOwnSteps(intake, events);
            boolean blocked = job.blocks && intake.barriersDelivered > checkpointsOver;
            if (!intake.edge.isEmpty() && !blocked) {
                events.add(() -> deliverMark(intake));
            }
            if (!intake.link.isEmpty()) {
                events.add(() -> tell(() -> score.progress(intake.origin, intake.link.remove())));
            }
        }
        IntStream.range(0, job.ranks)
                .filter(rank -> unacknowledged[rank] > 0)
                .forEach(
                        rank ->
                                events.add(
                                        () -> {
                                            unacknowledged[rank]--;
                                            tell(() -> score.report(rank, 0, 0, false, now));
                                        }));
        int next = checkpointsOver + 1;
        if (job.aborts && next <= job.checkpoints && !inputEnded) {
            events.add(
                    () -> {
                        aborted.add(next);
                        checkpointsOver++;
                        tell(() -> score.abort(next));
                        snapshotIfAligned();
                    });
        }
        if (!inputEnded
                && intakes.stream()
                        .allMatch(intake -> intake.endDelivered && intake.grant.complete())) {
            events.add(
                    () -> {
                        inputEnded = true;
                        tell(() -> score.endOfInput(false));
                    });
        }
        if (undecided) {
            events.add(this::decide);
        }
        if (events.isEmpty() && !isFinished() && score.deadline() < Long.MAX_VALUE / 8) {
            events.add(
                    () -> {
                        now = score.deadline();
                        decide();
                    });
        }
        return events;
    }

    private void addOwnSteps(Intake intake, List<Runnable> events) {
        if (intake.ended
                || isHeld(intake)
                || (job.sharedUpstream && intakes.stream().anyMatch(this::isHeld))) {
            return;
        }
        if (intake.records < job.records.get(intake.origin.index())) {
            events.add(
                    () -> {
                        intake.records++;
                        report(intake);
                    });
        } else if (intake.barriers == job.checkpoints) {
            events.add(
                    () -> {
                        intake.ended = true;
                        mark(intake, EdgeMessage.Mark.NO_BARRIER);
                    });
        }
        if (intake.barriers < job.checkpoints) {
            // A shared upstream sends its barrier to all at once.
            events.add(
                    () ->
                            (job.sharedUpstream ? intakes : List.of(intake))
                                    .forEach(
                                            each -> {
                                                each.recordsAtBarrier.add(each.records);
                                                mark(each, ++each.barriers);
                                            }));
        }
    }

    private LinkMessage.Lead lead(Intake intake) {
        return intake.records - intake.grant.units() >= job.count * intake.grant.factor()
                ? LinkMessage.Lead.HELD
                : LinkMessage.Lead.FREE;
    }

    private boolean isHeld(Intake intake) {
        return !intake.ended
                && (lead(intake) == LinkMessage.Lead.HELD
                        || intake.records - intake.grant.records() >= 2);
    }

    private void report(Intake intake) {
        LinkMessage.Progress before = intake.reported;
        boolean news = intake.records != before.records() || lead(intake) != before.lead();
        if (news
                && !intake.ended
                && (isHeld(intake) || intake.grant.answers() == before.number())) {
            intake.reported =
                    new LinkMessage.Progress(
                            before.number() + 1,
                            intake.marks,
                            intake.records,
                            intake.records,
                            lead(intake));
            intake.link.add(intake.reported);
        }
    }

    private void mark(Intake intake, long barrier) {
        intake.marks++;
        intake.edge.add(
                new EdgeMessage.Mark(
                        intake.origin, intake.records, intake.records, barrier, intake.ended));
    }

    private void deliverMark(Intake intake) {
        EdgeMessage.Mark mark = intake.edge.remove();
        tell(() -> score.mark(mark, now));
        intake.endDelivered |= mark.ended();
        intake.barriersDelivered += mark.barrier() == EdgeMessage.Mark.NO_BARRIER ? 0 : 1;
        snapshotIfAligned();
    }

    private void snapshotIfAligned() {
        while (intakes.stream().allMatch(intake -> intake.barriersDelivered > checkpointsOver)) {
            int checkpoint = ++checkpointsOver;
            score.beforeBarrier(checkpoint, now);
            for (Intake intake : intakes) {
                check(
                        intake.admitted == intake.recordsAtBarrier.get(checkpoint - 1),
                        "a snapshot must hold exactly the records before its barrier");
            }
            score.afterBarrier(checkpoint);
        }
    }

    private void tell(Runnable event) {
        event.run();
        undecided = true;
    }

    private void decide() {
        undecided = false;
        score.decide(now);
    }

    @Override
    public void cue(Cue.Run cue) {
        for (Cue.Admission admission : cue.admissions()) {
            check(!lastCued, "no record may come after the last round");
            intakes.get(admission.origin().index()).admitted += (int) admission.records();
            pending[admission.origin().rank(job.ranks)] += (int) admission.records();
        }
        for (long round = 0; round < cue.rounds(); round++) {
            check(Arrays.stream(pending).anyMatch(records -> records > 0), "no round may be empty");
            for (int rank = 0; rank < job.ranks; rank++) {
                check(
                        pending[rank] >= job.count || hasAllRecords(rank),
                        "a rank may be short only at the end of its input");
                pending[rank] = Math.max(0, pending[rank] - job.count);
            }
        }
        lastCued |= cue.last();
        check(
                !cue.last() || IntStream.range(0, job.ranks).allMatch(this::hasAllRecords),
                "the last round needs all records");
        for (int rank = 0; rank < job.ranks; rank++) {
            check(++unacknowledged[rank] <= 3 + job.checkpoints, "few cues may be outstanding");
        }
    }

    private boolean hasAllRecords(int rank) {
        return intakes.stream()
                .filter(intake -> intake.origin.rank(job.ranks) == rank)
                .allMatch(intake -> intake.admitted == job.records.get(intake.origin.index()));
    }

    @Override
    public void grant(IntakeId origin, LinkMessage.Grant grant) {
        Intake intake = intakes.get(origin.index());
        intake.grant = grant;
        report(intake);
    }

    boolean isFinished() {
        return inputEnded
                && score.isDone()
                && lastCued
                && Arrays.stream(unacknowledged).allMatch(count -> count == 0);
    }

    private static void check(boolean condition, String rule) {
        if (!condition) {
            throw new AssertionError(rule);
        }
    }
}
