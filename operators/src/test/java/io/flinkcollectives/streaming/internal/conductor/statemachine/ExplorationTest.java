package io.flinkcollectives.streaming.internal.conductor.statemachine;

import static io.flinkcollectives.streaming.internal.conductor.statemachine.ModelJob.Kind.COUNT;
import static io.flinkcollectives.streaming.internal.conductor.statemachine.ModelJob.Kind.COUNT_WITH_DELAY;
import static io.flinkcollectives.streaming.internal.conductor.statemachine.ModelJob.Kind.END_OF_INPUT;
import static io.flinkcollectives.streaming.internal.conductor.statemachine.ModelJob.Kind.EVENT_TIME;
import static io.flinkcollectives.streaming.internal.conductor.statemachine.ModelJob.Kind.PROCESSING_TIME;
import static io.flinkcollectives.streaming.internal.conductor.statemachine.ModelJob.Kind.UNTIL;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Tries every order of records, marks, acknowledgements, barriers and aborts in small groups. */
class ExplorationTest {
    static Stream<ModelJob> smallJobs() {
        return Stream.of(
                new ModelJob(COUNT, 1, 1).checkpoints(1, ModelJob.Fault.NONE).blocking(),
                new ModelJob(COUNT, 1, 0).ranks(1).checkpoints(2, ModelJob.Fault.SKIP),
                new ModelJob(COUNT, 2, 1).sharedUpstream(),
                new ModelJob(COUNT, 2).ranks(2).count(2).checkpoints(1, ModelJob.Fault.ABORT),
                new ModelJob(COUNT, 1, 0).twoGroups().checkpoints(1, ModelJob.Fault.LOST_ABORT),
                new ModelJob(COUNT_WITH_DELAY, 1, 0).count(2).ticks(1),
                new ModelJob(UNTIL, 3).steps(2).checkpoints(1, ModelJob.Fault.NONE),
                new ModelJob(END_OF_INPUT, 2).steps(2).checkpoints(1, ModelJob.Fault.LOST_ABORT),
                new ModelJob(EVENT_TIME, 1).checkpoints(1, ModelJob.Fault.ABORT),
                new ModelJob(PROCESSING_TIME, 2).ticks(1).checkpoints(1, ModelJob.Fault.NONE));
    }

    static Stream<ModelJob> largerJobs() {
        return Stream.of(
                new ModelJob(COUNT, 3, 1).sharedUpstream(),
                new ModelJob(COUNT, 1, 1).checkpoints(1, ModelJob.Fault.ABORT).blocking(),
                new ModelJob(COUNT, 1, 0).checkpoints(2, ModelJob.Fault.SKIP).blocking(),
                new ModelJob(COUNT, 3).ranks(2).count(2).checkpoints(2, ModelJob.Fault.ABORT),
                new ModelJob(COUNT, 1, 0, 0).checkpoints(1, ModelJob.Fault.NONE).blocking(),
                new ModelJob(EVENT_TIME, 1, 1).twoGroups().checkpoints(1, ModelJob.Fault.NONE),
                new ModelJob(PROCESSING_TIME, 3)
                        .ticks(2)
                        .steps(2)
                        .checkpoints(1, ModelJob.Fault.ABORT));
    }

    /** Jobs of all features at once are too large for every order, so they get seeded ones. */
    @ParameterizedTest
    @EnumSource
    void seededOrdersOfLargeJobsAreExactAndEnd(ModelJob.Kind kind) {
        for (int seed = 0; seed < 1_000; seed++) {
            Random random = new Random(seed);
            ModelJob job =
                    new ModelJob(kind, random.nextInt(9), random.nextInt(9), random.nextInt(4))
                            .ranks(2 + random.nextInt(3))
                            .count(1 + random.nextInt(3))
                            .steps(1 + random.nextInt(3))
                            .ticks(random.nextInt(5))
                            .checkpoints(
                                    2 + random.nextInt(3),
                                    List.of(ModelJob.Fault.values()).get(seed % 4));
            job.blocks = random.nextBoolean();
            job.twoGroups = random.nextBoolean();
            job.sharedUpstream = random.nextBoolean();
            Model model = new Model(job);
            int length = 0;
            for (List<Runnable> events = model.events();
                    !events.isEmpty();
                    events = model.events()) {
                assertThat(length++).as("seed %s does not end: %s", seed, job).isLessThan(10_000);
                // Jumps of the clock and aborts come last, and would else be spent at the start.
                events.get(
                                random.nextInt(
                                        random.nextInt(16) == 0
                                                ? events.size()
                                                : Math.max(1, events.size() - 2)))
                        .run();
            }
            assertThat(model.isFinished()).as("seed %s is stuck: %s", seed, job).isTrue();
        }
    }

    @ParameterizedTest
    @MethodSource("smallJobs")
    void everyOrderIsExactAndEnds(ModelJob job) throws Exception {
        explore(job);
    }

    @Tag("long")
    @Timeout(1800)
    @ParameterizedTest
    @MethodSource("largerJobs")
    void everyOrderOfALargerJobIsExactAndEnds(ModelJob job) throws Exception {
        explore(job);
    }

    private static void explore(ModelJob job) throws IllegalAccessException {
        Set<Long> seen = new HashSet<>();
        Deque<byte[]> paths = new ArrayDeque<>(List.of(new byte[0]));
        long endings = 0;
        while (!paths.isEmpty()) {
            byte[] path = paths.pop();
            assertThat(path.length).as("a run that does not end").isLessThan(200);
            Model model = new Model(job);
            for (byte choice : path) {
                model.events().get(choice).run();
            }
            while (seen.add(Fingerprint.of(model))) {
                List<Runnable> events = model.events();
                if (events.isEmpty()) {
                    assertThat(model.isFinished())
                            .as("stuck after the choices %s", Arrays.toString(path))
                            .isTrue();
                    endings++;
                    break;
                }
                path = Arrays.copyOf(path, path.length + 1);
                for (byte other = 1; other < events.size(); other++) {
                    paths.push(path.clone());
                    paths.element()[path.length - 1] = other;
                }
                events.get(0).run();
            }
        }
        assertThat(endings).isPositive();
        System.out.println(job + ": " + seen.size() + " states");
    }
}
