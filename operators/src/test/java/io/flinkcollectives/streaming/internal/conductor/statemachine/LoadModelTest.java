package io.flinkcollectives.streaming.internal.conductor.statemachine;

import static io.flinkcollectives.streaming.internal.conductor.statemachine.ModelJob.ENDLESS;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Runs the {@link Model} on endless input, in seeded orders. A cue takes 25 ms, all else is
 * instant. In a blocking job each barrier is queued behind a buffer of records; in others it
 * overtakes them.
 */
class LoadModelTest {
    private static final int BUFFERED = 8;
    private static final long CUE_MILLIS = 25;
    private static final long INTERVAL_MILLIS = 100;
    private static final long LENGTH_MILLIS = 20_000;

    private record Outcome(
            long due,
            long backlog,
            long longestCheckpoint,
            int checkpoints,
            List<String> warnings) {}

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "END_OF_INPUT")
    void behindASlowSinkTheDueRoundsAreLevelAndCheckpointsComplete(ModelJob.Kind kind) {
        for (int steps : new int[] {1, 3}) {
            for (boolean twoGroups : new boolean[] {false, true}) {
                ModelJob job = new ModelJob(kind, ENDLESS, ENDLESS).steps(steps).blocking();
                job.twoGroups = twoGroups;
                long usual = run(job, LENGTH_MILLIS, 0).due;
                Outcome outcome = run(job, 10 * LENGTH_MILLIS, 0);
                assertThat(outcome.due).as("%s", job).isLessThanOrEqualTo(usual + BUFFERED);
                assertThat(outcome.longestCheckpoint)
                        .as("%s", job)
                        .isLessThan(4L * BUFFERED * steps * CUE_MILLIS);
                assertThat(outcome.checkpoints).isGreaterThan(100);
            }
        }
    }

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "END_OF_INPUT")
    void aCheckpointDoesNotWaitForALoop(ModelJob.Kind kind) {
        Outcome outcome =
                run(
                        new ModelJob(kind, ENDLESS, ENDLESS).steps(ENDLESS).blocking(),
                        LENGTH_MILLIS,
                        0);
        assertThat(outcome.longestCheckpoint).isLessThanOrEqualTo(Overdraft.LONG_ROUND_MILLIS);
        assertThat(outcome.backlog).isLessThan(2L * (BUFFERED + 4) * (outcome.checkpoints + 20));
    }

    @ParameterizedTest
    @EnumSource
    void aCheckpointDoesNotWaitForASlowOrSilentRank(ModelJob.Kind kind) {
        for (long gap : new long[] {200, Long.MAX_VALUE}) {
            Outcome outcome =
                    run(new ModelJob(kind, ENDLESS, ENDLESS).blocking(), LENGTH_MILLIS, gap);
            // With a maximum delay, a second's records come due at once, and the sink is slow.
            long limit = kind == ModelJob.Kind.COUNT_WITH_DELAY ? 8_000 : 1_000;
            assertThat(outcome.longestCheckpoint).isLessThan(limit);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"COUNT", "UNTIL"})
    void whereBarriersOvertakeTheLeadOverASlowRankIsLevel(ModelJob.Kind kind) {
        ModelJob job = new ModelJob(kind, ENDLESS, ENDLESS);
        Outcome outcome = run(job, 10 * LENGTH_MILLIS, 200);
        assertThat(outcome.backlog).isEqualTo(run(job, LENGTH_MILLIS, 200).backlog);
        assertThat(outcome.longestCheckpoint).isZero();
    }

    @Test
    void theFirstLongStallIsLoggedWithItsRank() {
        assertThat(
                        run(
                                        new ModelJob(ModelJob.Kind.COUNT, ENDLESS, ENDLESS),
                                        LENGTH_MILLIS,
                                        Long.MAX_VALUE)
                                .warnings)
                .singleElement()
                .asString()
                .contains("rank 1 has had no record", "rank 0 is ahead");
    }

    /** The last Intake gets a record only after each gap, if that is not 0. */
    private static Outcome run(ModelJob job, long millis, long gap) {
        Model model = new Model(job);
        Random random = new Random(job.toString().hashCode());
        int[] barrierAt = new int[job.records.size()];
        long triggered = 0;
        long triggerTime = 0;
        long longest = 0;
        long due = 0;
        long backlog = 0;
        for (; model.now < millis; model.advanceTo(model.now + CUE_MILLIS)) {
            ModelIntake slow = gap == 0 ? null : model.intakes.get(barrierAt.length - 1);
            if (model.taken.size() < triggered) {
                longest = Math.max(longest, model.now - triggerTime);
            } else if (model.now >= triggerTime + INTERVAL_MILLIS) {
                long checkpoint = ++triggered;
                triggerTime = model.now;
                Arrays.setAll(
                        barrierAt,
                        i ->
                                model.intakes.get(i).records
                                        + (model.intakes.get(i) == slow ? 0 : BUFFERED));
                if (job.steps > 1 || slow == null) {
                    model.tell(() -> model.decisions.announce(checkpoint, model.now));
                }
            }
            List<Runnable> events = new ArrayList<>();
            IntStream.range(0, job.ranks).forEach(rank -> model.addAcknowledgement(rank, events));
            events.forEach(Runnable::run);
            do {
                events.clear();
                events.addAll(model.deliveries());
                for (int i = 0; i < barrierAt.length; i++) {
                    ModelIntake intake = model.intakes.get(i);
                    boolean reached =
                            !job.blocks || (!intake.isHeld() && intake.records >= barrierAt[i]);
                    if (intake.barriers < triggered && reached) {
                        events.add(() -> intake.takeBarrier(false));
                    } else if (!intake.isHeld()
                            && (intake != slow || intake.records < model.now / gap)) {
                        events.add(intake::takeRecord);
                    }
                }
                if (!events.isEmpty()) {
                    events.get(random.nextInt(events.size())).run();
                }
            } while (!events.isEmpty());
            due = Math.max(due, model.ranks.due());
            backlog = Math.max(backlog, model.ranks.backlog());
        }
        return new Outcome(due, backlog, longest, model.taken.size(), model.warnings);
    }
}
