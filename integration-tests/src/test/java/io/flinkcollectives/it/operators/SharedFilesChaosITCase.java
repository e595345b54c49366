package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.support.CheckpointFiles;
import io.flinkcollectives.it.support.RunningJob;
import io.flinkcollectives.it.support.SeedRuns;
import io.flinkcollectives.it.support.TestCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.util.FileUtils;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * Seeded jobs whose incremental checkpoints overlap and abort. Each fails, is cancelled, and goes
 * on from its retained checkpoint at any parallelism, where it fails again. The output must be
 * exact, and the shared files those that the checkpoints name.
 */
class SharedFilesChaosITCase {
    private static final int LANES = 3;
    private static final int LENGTH = 800;

    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(2, 2 * LANES);

    @TempDir static Path folder;

    @TestFactory
    Stream<DynamicTest> outputIsExactAndNoFileIsLeftOverOrMissing() {
        return run(IntStream.range(0, 5));
    }

    @Tag("long")
    @TestFactory
    Stream<DynamicTest> outputIsExactAndNoFileIsLeftOverOrMissingForManySeeds() {
        return run(SeedRuns.range("chaos", 200));
    }

    private static Stream<DynamicTest> run(IntStream seeds) {
        return SeedRuns.sideBySide(
                seeds,
                LANES,
                seed -> {
                    Choices choices = new Choices(seed);
                    try {
                        new Trial(seed, choices).run();
                    } catch (Exception | AssertionError e) {
                        throw new AssertionError(choices + ": " + e.getMessage(), e);
                    }
                });
    }

    private static final class Trial {
        private final Choices choices;
        private final BulkyJob job;
        private final BulkyJob.Control control;
        private final Path first;
        private final Path second;
        private final int retained;
        private final boolean claims;
        private final List<String> options;

        Trial(int seed, Choices choices) {
            this.choices = choices;
            BulkyJob.Shape[] shapes = BulkyJob.Shape.values();
            job = new BulkyJob(choices.note(shapes[seed % shapes.length]), LENGTH);
            control = job.control;
            first = folder.resolve(seed + "-first");
            second = folder.resolve(seed + "-second");
            retained = choices.among(1, 3);
            claims = choices.whether("claim");
            options =
                    List.of(
                            "execution.checkpointing.interval=20 ms",
                            "execution.checkpointing.max-concurrent-checkpoints="
                                    + choices.among(2, 4),
                            "execution.checkpointing.unaligned.enabled=false",
                            "execution.checkpointing.tolerable-failed-checkpoints=100000",
                            "execution.checkpointing.externalized-checkpoint-retention=RETAIN_ON_CANCELLATION",
                            "execution.checkpointing.num-retained=" + retained,
                            "execution.checkpointing.data-inline-threshold="
                                    + choices.among("1 kb", "20 kb"),
                            "restart-strategy.type=fixed-delay",
                            "restart-strategy.fixed-delay.attempts=1",
                            "restart-strategy.fixed-delay.delay=10 ms");
        }

        private RunningJob start(int parallelism, Path directory, String... more) throws Exception {
            List<String> all = new ArrayList<>(options);
            all.add("execution.checkpointing.dir=" + directory.toUri());
            all.addAll(List.of(more));
            return new RunningJob(CLUSTER, job.build(parallelism, all), null);
        }

        void run() throws Exception {
            Path latest;
            try (RunningJob running = start(choices.among(2, 3), first)) {
                playDisturbed(running, job.loops() ? LENGTH : LENGTH * 5 / 8);
                running.await(() -> !control.aborted.isEmpty() && control.overlaps.get() > 0);
                failOnce(running);
                control.disturbs = false;
                running.await(() -> control.played.get() == control.playsUpTo);
                // By then only checkpoints that write no new file are retained or under way.
                awaitCheckpoints(running, retained + 12);
                CLUSTER.cancel(running.id());
                latest = CheckpointFiles.retained(first).lastEntry().getValue();
            }
            Awaitility.await()
                    .untilAsserted(
                            () ->
                                    assertThat(CheckpointFiles.shared(first))
                                            .isNotEmpty()
                                            .isEqualTo(CheckpointFiles.named(first)));
            Set<Path> handedOver = CheckpointFiles.shared(first);
            control.completed.clear();
            try (RunningJob running =
                    start(
                            choices.among(1, 2, 3),
                            second,
                            "execution.state-recovery.path=" + latest.toUri(),
                            "execution.state-recovery.claim-mode="
                                    + (claims ? "CLAIM" : "NO_CLAIM"))) {
                Set<Path> claimed = CheckpointFiles.named(latest);
                playDisturbed(running, LENGTH);
                awaitCheckpoints(running, retained + 1);
                if (claims) {
                    running.await(() -> claimed.stream().noneMatch(Files::exists));
                } else {
                    assertThat(CheckpointFiles.shared(first)).isEqualTo(handedOver);
                    FileUtils.deleteDirectory(first.toFile());
                }
                failOnce(running);
                control.disturbs = false;
                awaitCheckpoints(running, 2);
                control.mayEnd = true;
                CLUSTER.await(running.id());
            }
            job.assertExact();
            Awaitility.await()
                    .untilAsserted(() -> assertThat(CheckpointFiles.shared(second)).isEmpty());
        }

        private void playDisturbed(RunningJob running, long upTo) throws Exception {
            control.disturbs = true;
            while (control.playsUpTo < upTo) {
                control.playsUpTo = Math.min(upTo, control.playsUpTo + choices.between(20, 160));
                awaitCheckpoints(running, 1);
            }
            running.await(() -> !job.loops() || control.steps.get() > 0);
        }

        private void failOnce(RunningJob running) throws Exception {
            control.failsNext.set(true);
            running.awaitRestartAfter(0);
        }

        private void awaitCheckpoints(RunningJob running, int count) throws Exception {
            int before = control.completed.size();
            running.await(() -> control.completed.size() >= before + count);
        }
    }
}
