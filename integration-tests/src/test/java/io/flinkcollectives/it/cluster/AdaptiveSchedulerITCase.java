package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.flinkcollectives.it.cluster.ProcessCluster.Host;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Rounds;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Training that loses half of its ranks with a process, and gets them back. */
@Tag("long")
@EnabledOnOs(OS.LINUX)
class AdaptiveSchedulerITCase {
    private static final String SCHEDULER = "jobmanager.adaptive-scheduler.";

    private ProcessCluster cluster;

    private JobClient train(Path hurry) throws Exception {
        StreamExecutionEnvironment env =
                cluster.environment(
                        List.of(),
                        4,
                        "state.backend.type=rocksdb",
                        "execution.checkpointing.incremental=true",
                        "execution.checkpointing.interval=500 ms",
                        "restart-strategy.type=fixed-delay",
                        "restart-strategy.fixed-delay.attempts=5");
        Collectives.on(
                        env.fromSequence(0, EmbeddingTraining.EXAMPLES - 1)
                                .keyBy(example -> example % EmbeddingTraining.USERS, Types.LONG),
                        Rounds.endOfInput())
                .withKeyedState(Types.LONG)
                .iterate(EmbeddingTraining.STEPS, new EmbeddingTraining(hurry.toString()))
                .print();
        return env.executeAsync();
    }

    private List<MatchResult> logged(String pattern) throws IOException {
        return Pattern.compile(pattern).matcher(cluster.logs()).results().toList();
    }

    /** Waits until a checkpoint holds steps of a new attempt, and returns where that began. */
    private int awaitCheckpointedSteps(int ranks, int after) throws IOException {
        int first =
                Child.patiently()
                        .pollInterval(Duration.ofMillis(250))
                        .until(
                                () ->
                                        logged("crawls on " + ranks + " ranks from step (\\d+)\\s")
                                                .stream()
                                                .mapToInt(line -> Integer.parseInt(line.group(1)))
                                                .max()
                                                .orElse(-1),
                                step -> step > after);
        int checkpoints = logged("Completed checkpoint").size();
        Child.patiently()
                .pollInterval(Duration.ofMillis(250))
                .until(() -> logged("Completed checkpoint").size() > checkpoints + 1);
        return first;
    }

    private List<Double> losses() throws IOException {
        int updates = EmbeddingTraining.STEPS * EmbeddingTraining.USERS;
        return logged("ends on 4 ranks with " + updates + " updates and the loss (\\S+)").stream()
                .map(line -> Double.valueOf(line.group(1)))
                .toList();
    }

    @Test
    @Timeout(600)
    void trainingGoesFromFourRanksToTwoAndBack() throws Exception {
        List<Path> lib =
                Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                        .filter(entry -> !entry.isEmpty())
                        .map(Path::of)
                        .toList();
        try (ProcessCluster started =
                new ProcessCluster(
                        "adaptive",
                        lib,
                        Host.onLoopback(),
                        "taskmanager.numberOfTaskSlots=2",
                        "jobmanager.scheduler=adaptive",
                        SCHEDULER + "resource-stabilization-timeout=2 s",
                        SCHEDULER + "scaling-interval.min=1 s")) {
            cluster = started;
            cluster.startTaskManager(Host.onLoopback());
            cluster.startTaskManager(Host.onLoopback());
            cluster.awaitReady();
            train(cluster.directory()).getJobExecutionResult().get();
            double undisturbed = losses().get(0);

            Path hurry = cluster.directory().resolve("hurry");
            JobClient job = train(hurry);
            assertThat(awaitCheckpointedSteps(4, -1)).isZero();
            cluster.taskManagers().get(0).close();
            int shrunkAt = awaitCheckpointedSteps(2, 29);
            cluster.startTaskManager(Host.onLoopback());
            awaitCheckpointedSteps(4, shrunkAt + 29);
            Files.createFile(hurry);
            job.getJobExecutionResult().get();

            assertThat(logged("training begins")).as("once for each job").hasSize(2);
            assertThat(losses())
                    .hasSize(2)
                    .allSatisfy(
                            loss -> assertThat(loss).isCloseTo(undisturbed, withinPercentage(1)));
            assertThat(cluster.logs()).doesNotContain("may rescale");
        }
    }
}
