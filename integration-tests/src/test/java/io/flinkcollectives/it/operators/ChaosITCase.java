package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.operators.Faults.Point;
import io.flinkcollectives.it.support.RunningJob;
import io.flinkcollectives.it.support.SeedRuns;
import io.flinkcollectives.it.support.TestCluster;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingConsumer;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/**
 * Seeded jobs that fail in every place, whose committed output must equal a clean run's. Every
 * armed fault strikes: its visit is one that a clean run makes, or the input stays open for it.
 */
class ChaosITCase {
    /** One for each job that runs at once. Those on the last are rescaled as well. */
    private static final List<TestCluster> CLUSTERS =
            Stream.of("Default", "Default", "Adaptive", "Adaptive")
                    .map(
                            scheduler ->
                                    new TestCluster(
                                            3,
                                            2,
                                            "jobmanager.scheduler=" + scheduler,
                                            "jobmanager.adaptive-scheduler.scaling-interval.min=0"
                                                    + " s",
                                            "taskmanager.memory.segment-size=4kb",
                                            "taskmanager.memory.network.min=4m",
                                            "taskmanager.memory.network.max=4m",
                                            "heartbeat.interval=1 s",
                                            "heartbeat.rpc-failure-threshold=1"))
                    .toList();

    @TempDir static Path checkpoints;

    @AfterAll
    static void closeClusters() throws Exception {
        IOUtils.closeAll(CLUSTERS);
    }

    @TestFactory
    Stream<DynamicTest> committedOutputEqualsTheOracle() {
        return run(IntStream.range(0, 12));
    }

    @Tag("long")
    @TestFactory
    Stream<DynamicTest> committedOutputEqualsTheOracleForManySeeds() {
        return run(SeedRuns.range("chaos", 1000));
    }

    private static Stream<DynamicTest> run(IntStream seeds) {
        return SeedRuns.sideBySide(seeds, CLUSTERS.size(), seed -> new Trial(seed).runAndCheck());
    }

    /** What the test does to a job from outside, once so many records have been played. */
    private record Blow(int records, ThrowingConsumer<RunningJob, Exception> action) {}

    private static final class Trial {
        private final Choices choices;
        private final TestCluster cluster;
        private final ChaosJob job;
        private final Set<Point> armed = EnumSet.noneOf(Point.class);
        private final List<Blow> blows = new ArrayList<>();
        private final int rescalings;

        /** The numbers of clusters, shapes and points are coprime, so all of them meet. */
        Trial(int seed) {
            choices = new Choices(seed);
            cluster = CLUSTERS.get(seed % CLUSTERS.size());
            boolean rescales = cluster == CLUSTERS.get(CLUSTERS.size() - 1);
            rescalings = rescales ? 1 : 0;
            ChaosJob.Shape[] shapes = ChaosJob.Shape.values();
            job = new ChaosJob(choices, shapes[seed % shapes.length], rescales, checkpoints);
            Point[] points = Point.values();
            Point first = points[seed % points.length];
            if (job.canFailAt(first)) {
                arm(choices.note(first));
            }
            if (rescales) {
                blows.add(blow(running -> running.rescale(job.laterParallelism)));
                // Other faults may strike just as the job is rescaled, and share its restart.
                armAny(point -> point.isExternal() || point.isAfterTheLastRound());
            }
            while (armed.size() < 2) {
                armAny(point -> true);
            }
            blows.sort(Comparator.comparing(Blow::records));
        }

        private void armAny(Predicate<Point> allowed) {
            arm(
                    choices.those(
                            Point.values(),
                            allowed.and(point -> job.canFailAt(point) && !armed.contains(point))));
        }

        private void arm(Point point) {
            armed.add(point);
            if (point.isExternal()) {
                blows.add(blow(running -> strike(point, running)));
            } else {
                int most = job.certainVisits(point);
                int visit = choices.between(1, Math.min(most, 2 << choices.between(2, 8)));
                job.faults().arm(point, choices.note(visit));
            }
        }

        private Blow blow(ThrowingConsumer<RunningJob, Exception> action) {
            return new Blow(choices.note(choices.between(0, ChaosJob.LONGEST - 1)), action);
        }

        private void strike(Point point, RunningJob running) throws Exception {
            switch (point) {
                case INTAKE -> running.interrupt(": Intake", job.openSubtask);
                case CONDUCTOR -> running.interrupt(": Conductor", 0);
                default -> running.replaceTaskManager("tripwire", job.openSubtask);
            }
            job.faults().struck().add(point);
        }

        void runAndCheck() {
            try (RunningJob running = new RunningJob(cluster, job.env, null)) {
                for (Blow blow : blows) {
                    running.await(() -> job.played() >= blow.records);
                    blow.action.accept(running);
                }
                if (armed.contains(Point.SNAPSHOT)) {
                    running.await(() -> job.faults().struck().contains(Point.SNAPSHOT));
                }
                job.letInputEnd();
                cluster.await(running.id());

                assertThat(job.faults().struck()).as("the faults that struck").isEqualTo(armed);
                // A new attempt may be deployed to a TaskManager that is not yet known to be gone.
                int most = armed.contains(Point.TASK_MANAGER) ? ChaosJob.ATTEMPTS : armed.size();
                assertThat(running.restarts())
                        .as("restarts")
                        .isBetween(rescalings + 1, rescalings + most);
                job.check();
            } catch (Exception | AssertionError e) {
                throw new AssertionError(choices + ": " + e.getMessage(), e);
            }
        }
    }
}
