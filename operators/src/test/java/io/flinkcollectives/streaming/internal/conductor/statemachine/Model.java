package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;

/**
 * A small job around a real {@link ConductorStateMachine}, in which every message can be delayed. A
 * held Intake passes no barrier, as one behind an aligned edge does not.
 */
final class Model implements ConductorStateMachine.Effects {
    static final long CHECKPOINT_TIMEOUT_MILLIS = 600_000;

    private final ModelJob job;
    final ConductorStateMachine decisions;
    final List<ModelIntake> intakes = new ArrayList<>();
    final ModelRanks ranks;
    final Set<Long> taken = new TreeSet<>();
    final List<String> warnings = new ArrayList<>();
    private final Set<Long> aborted = new TreeSet<>();
    private final Deque<Long> untoldAborts = new ArrayDeque<>();
    private final Set<Integer> endedSides = new TreeSet<>();

    /** Flink aligns no checkpoint up to this one any more. */
    private long over;

    private long watermark = Long.MIN_VALUE;
    private int ticks;
    private boolean undecided;
    long now;

    Model(ModelJob job) {
        this.job = job;
        ranks = new ModelRanks(job);
        decisions =
                new ConductorStateMachine(
                        new ConductorStateMachine.Settings(
                                Collections.nCopies(job.twoGroups ? 2 : 1, job.rule()),
                                job.sharedUpstream,
                                1_000,
                                CHECKPOINT_TIMEOUT_MILLIS),
                        this);
        decisions.formed(job.firstSize(), job.ranks);
        for (int index = 0; index < job.records.size(); index++) {
            intakes.add(new ModelIntake(job, index));
            decisions.introduce(new EdgeMessage.Introduction(job.id(index), null, null, null));
        }
    }

    /** Returns all that can happen next, always in the same order. */
    List<Runnable> events() {
        List<Runnable> events = deliveries();
        for (int rank = 0; rank < job.ranks; rank++) {
            addAcknowledgement(rank, events);
        }
        if (events.isEmpty() && decisions.deadline() == Long.MAX_VALUE) {
            check(!ranks.waitsForTheClock(), "time alone must give every record its round");
        }
        intakes.forEach(intake -> addOwnSteps(intake, events));
        if (events.isEmpty() && !isFinished() && decisions.deadline() < Long.MAX_VALUE) {
            events.add(() -> advanceTo(decisions.deadline()));
        }
        if (events.isEmpty() && job.fault == ModelJob.Fault.SKIP && over == 0) {
            // Only its timeout frees the channels that a skipped checkpoint has blocked.
            events.add(this::abort);
        }
        if (!events.isEmpty() && ticks < job.ticks) {
            events.add(
                    () -> {
                        ticks++;
                        advanceTo(now + ModelJob.MILLIS);
                    });
        }
        boolean mayAbort =
                job.fault == ModelJob.Fault.ABORT || job.fault == ModelJob.Fault.LOST_ABORT;
        if (mayAbort && !events.isEmpty() && over < job.checkpoints) {
            events.add(this::abort);
        }
        return events;
    }

    void advanceTo(long time) {
        now = time;
        undecided |= time >= decisions.deadline();
    }

    /** Returns the Conductor's next steps, without those that the Ranks cause. */
    List<Runnable> deliveries() {
        List<Runnable> events = new ArrayList<>();
        long aligning =
                intakes.stream().mapToLong(intake -> intake.deliveredBarrier).max().orElseThrow();
        for (ModelIntake intake : intakes) {
            boolean blocked = job.blocks && intake.deliveredBarrier == aligning && aligning > over;
            if (!intake.edge.isEmpty() && !blocked) {
                events.add(() -> tell(() -> deliver(intake, intake.edge.remove())));
            }
            if (!intake.link.isEmpty()) {
                events.add(
                        () -> tell(() -> decisions.progress(intake.origin, intake.link.remove())));
            }
        }
        if (!untoldAborts.isEmpty()) {
            events.add(() -> tell(() -> decisions.abort(untoldAborts.remove())));
        }
        for (int side : job.twoGroups ? List.of(0, 1) : List.of(0)) {
            if (!endedSides.contains(side)
                    && intakes.stream()
                            .filter(intake -> intake.origin.side() == side)
                            .allMatch(intake -> intake.deliveredEnd && intake.grant.complete())) {
                events.add(
                        () -> {
                            endedSides.add(side);
                            tell(() -> decisions.endOfInput(side));
                        });
            }
        }
        if (undecided) {
            events.add(
                    () -> {
                        undecided = false;
                        decisions.decide(now);
                    });
        }
        return events;
    }

    void addAcknowledgement(int rank, List<Runnable> events) {
        Deque<Acknowledgement> queue = ranks.acknowledgements.get(rank);
        if (!queue.isEmpty()) {
            events.add(() -> tell(() -> decisions.acknowledge(rank, queue.remove(), now)));
        }
    }

    private void addOwnSteps(ModelIntake intake, List<Runnable> events) {
        if (intake.ended
                || intake.isHeld()
                || (job.sharedUpstream && intakes.stream().anyMatch(ModelIntake::isHeld))) {
            return;
        }
        if (intake.records < job.records.get(job.indexOf(intake.origin))) {
            events.add(intake::takeRecord);
        } else if (intake.barriers == job.checkpoints) {
            events.add(intake::end);
        }
        if (intake.barriers < job.checkpoints) {
            // A shared upstream sends its barrier to all at once.
            events.add(
                    () ->
                            (job.sharedUpstream ? intakes : List.of(intake))
                                    .forEach(each -> each.takeBarrier(skips(each))));
        }
    }

    private boolean skips(ModelIntake intake) {
        return job.fault == ModelJob.Fault.SKIP
                && intake.barriers == 0
                && intake == intakes.get(intakes.size() - 1);
    }

    private void abort() {
        aborted.add(++over);
        if (job.fault == ModelJob.Fault.ABORT) {
            untoldAborts.add(over);
        }
        tell(this::snapshotIfAligned);
    }

    private void deliver(ModelIntake intake, Object element) {
        if (element instanceof EdgeMessage.Mark mark) {
            decisions.mark(mark, now);
            intake.deliveredEnd |= mark.ended();
            intake.deliveredBarrier = Math.max(intake.deliveredBarrier, mark.barrier());
            snapshotIfAligned();
            return;
        }
        intake.deliveredWatermark = (Long) element;
        long least =
                intakes.stream().mapToLong(each -> each.deliveredWatermark).min().orElseThrow();
        if (least > watermark) {
            watermark = least;
            decisions.watermark(least, now);
        }
    }

    private void snapshotIfAligned() {
        long reached =
                intakes.stream().mapToLong(intake -> intake.deliveredBarrier).min().orElseThrow();
        while (over < reached) {
            long checkpoint = ++over;
            if (!intakes.stream()
                    .allMatch(intake -> intake.recordsAtBarrier.containsKey(checkpoint))) {
                aborted.add(checkpoint);
                continue;
            }
            if (!decisions.beforeBarrier(checkpoint, now)) {
                check(
                        job.fault == ModelJob.Fault.LOST_ABORT,
                        "only a lost abort may cost another checkpoint");
                decisions.afterBarrier(checkpoint);
                aborted.add(checkpoint);
                continue;
            }
            for (ModelIntake intake : intakes) {
                check(
                        ranks.admitted[job.indexOf(intake.origin)]
                                == intake.recordsAtBarrier.get(checkpoint),
                        "a snapshot must hold exactly the records before its barrier");
            }
            decisions.afterBarrier(checkpoint);
            taken.add(checkpoint);
        }
    }

    void tell(Runnable event) {
        event.run();
        undecided = true;
    }

    @Override
    public void cue(Cue.Run cue) {
        ranks.follow(cue);
    }

    @Override
    public void grant(IntakeId origin, ConductorMessage.Grant grant) {
        ModelIntake intake = intakes.get(job.indexOf(origin));
        intake.grant = grant;
        intake.report();
    }

    @Override
    public void warn(String message) {
        warnings.add(message);
    }

    boolean isFinished() {
        return intakes.stream().allMatch(intake -> endedSides.contains(intake.origin.side()))
                && decisions.isDone()
                && ranks.lastCued
                && ranks.backlog() == 0
                && ranks.acknowledgements.stream().allMatch(Deque::isEmpty)
                && taken.size() + aborted.size() == job.checkpoints;
    }

    static void check(boolean condition, String rule) {
        if (!condition) {
            throw new AssertionError(rule);
        }
    }
}
