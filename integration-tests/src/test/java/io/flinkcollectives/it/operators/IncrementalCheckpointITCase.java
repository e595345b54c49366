package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.it.support.RunningJob;
import io.flinkcollectives.it.support.TestCluster;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.checkpoint.CompletedCheckpointStats;
import org.apache.flink.util.FileUtils;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** How much a checkpoint writes, and where. */
class IncrementalCheckpointITCase {
    private static final int LENGTH = 1000;
    private static final long DATA_BYTES = (long) BulkyJob.SCRIPTS * LENGTH * BulkyJob.RECORD_BYTES;

    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 3);

    @TempDir Path folder;

    private List<String> options(String... more) {
        return Stream.concat(
                        Stream.of(
                                TestCluster.RARE_CHECKPOINTS,
                                "execution.checkpointing.dir="
                                        + folder.resolve("checkpoints").toUri()),
                        Stream.of(more))
                .toList();
    }

    /** Takes a checkpoint, and returns its statistics. */
    private static CompletedCheckpointStats checkpoint(RunningJob running) throws Exception {
        CLUSTER.flink().triggerCheckpoint(running.id()).get();
        return CLUSTER.flink()
                .getExecutionGraph(running.id())
                .get()
                .getCheckpointStatsSnapshot()
                .getHistory()
                .getLatestCompletedCheckpoint();
    }

    private static RunningJob startLoop(
            BulkyJob job, int parallelism, List<String> options, String savepoint)
            throws Exception {
        job.control.playsUpTo = LENGTH;
        int before = job.control.steps.get();
        RunningJob running = new RunningJob(CLUSTER, job.build(parallelism, options), savepoint);
        running.await(() -> job.control.steps.get() != before);
        running.awaitFinished("script");
        return running;
    }

    private static void finish(BulkyJob job, RunningJob running) throws Exception {
        job.control.mayEnd = true;
        CLUSTER.await(running.id());
        job.assertExact();
    }

    @ParameterizedTest
    @CsvSource({"LOOP, 1.2, false", "LOOP_THAT_DIFFERS, 1.7, false", "LOOP, 1.2, true"})
    void aLoopWritesItsRecordsOnceAndWhatIsEqualOnceForTheGroup(
            BulkyJob.Shape shape, double models, boolean mergesFiles) throws Exception {
        BulkyJob job = new BulkyJob(shape, LENGTH);
        List<String> options =
                options(
                        "execution.checkpointing.file-merging.enabled=" + mergesFiles,
                        "execution.checkpointing.interval=100 ms",
                        "restart-strategy.type=fixed-delay",
                        "restart-strategy.fixed-delay.delay=10 ms");
        try (RunningJob running = startLoop(job, 3, options, null)) {
            checkpoint(running);
            for (int i = 0; i < 3; i++) {
                CompletedCheckpointStats later = checkpoint(running);
                assertThat(later.getCheckpointedSize())
                        .isBetween(
                                (long) BulkyJob.MODEL_BYTES,
                                (long) (models * BulkyJob.MODEL_BYTES));
                assertThat(later.getStateSize()).isGreaterThan(DATA_BYTES);
            }
            job.control.failsNext.set(true);
            running.awaitRestartAfter(0);
            finish(job, running);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"WINDOWS", "SHUFFLE_ROUTE"})
    void pendingRecordsAreWrittenOnce(BulkyJob.Shape shape) throws Exception {
        BulkyJob job = new BulkyJob(shape, 10 * LENGTH);
        try (RunningJob running = new RunningJob(CLUSTER, job.build(3, options()), null)) {
            CLUSTER.awaitAllTasksRunning(running.id());
            long written = 0;
            for (int i = 1; i <= 10; i++) {
                job.control.playsUpTo = (long) i * LENGTH / 10;
                running.await(() -> job.control.played.get() == job.control.playsUpTo);
                written += checkpoint(running).getCheckpointedSize();
            }
            CompletedCheckpointStats last = checkpoint(running);
            assertThat(written + last.getCheckpointedSize())
                    .isBetween(DATA_BYTES * 2 / 3, DATA_BYTES * 11 / 10);
        }
    }

    @ParameterizedTest
    @EnumSource
    void aSavepointStandsAloneAndCanBeMoved(SavepointFormatType format) throws Exception {
        BulkyJob job = new BulkyJob(BulkyJob.Shape.LOOP_THAT_DIFFERS, LENGTH);
        Path moved = folder.resolve("moved");
        try (RunningJob running =
                startLoop(job, 3, options("execution.checkpointing.interval=100 ms"), null)) {
            checkpoint(running);
            Files.move(
                    Path.of(
                            URI.create(
                                    CLUSTER.flink()
                                            .triggerSavepoint(
                                                    running.id(),
                                                    folder.resolve("savepoints").toUri().toString(),
                                                    true,
                                                    format)
                                            .get())),
                    moved);
            CLUSTER.flink().requestJobResult(running.id()).get();
        }
        FileUtils.deleteDirectory(folder.resolve("checkpoints").toFile());
        try (RunningJob running =
                startLoop(
                        job,
                        2,
                        options("execution.checkpointing.interval=100 ms"),
                        moved.toString())) {
            finish(job, running);
        }
    }

    @Test
    void withoutADirectoryALargeStateFailsTheJobOnce() throws Exception {
        BulkyJob job = new BulkyJob(BulkyJob.Shape.LOOP, LENGTH);
        job.control.playsUpTo = LENGTH;
        try (RunningJob running =
                new RunningJob(
                        CLUSTER,
                        job.build(
                                1,
                                List.of(
                                        "execution.checkpointing.interval=100 ms",
                                        "restart-strategy.type=fixed-delay",
                                        "restart-strategy.fixed-delay.attempts=1000")),
                        null)) {
            assertThatThrownBy(() -> CLUSTER.await(running.id()))
                    .hasStackTraceContaining("execution.checkpointing.dir")
                    .hasStackTraceContaining("SuppressRestartsException");
        }
    }

    @Test
    void withoutADirectoryALargeSavepointFailsAndTheJobGoesOn() throws Exception {
        BulkyJob job = new BulkyJob(BulkyJob.Shape.LOOP, LENGTH);
        try (RunningJob running = startLoop(job, 1, List.of(), null)) {
            assertThatThrownBy(
                            () ->
                                    CLUSTER.flink()
                                            .triggerSavepoint(
                                                    running.id(),
                                                    folder.toUri().toString(),
                                                    false,
                                                    SavepointFormatType.CANONICAL)
                                            .get())
                    .hasStackTraceContaining("execution.checkpointing.dir");
            int steps = job.control.steps.get();
            running.await(() -> job.control.steps.get() > steps + 100);
        }
    }
}
