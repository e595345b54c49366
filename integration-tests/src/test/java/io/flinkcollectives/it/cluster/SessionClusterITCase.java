package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.it.cluster.ProcessCluster.Host;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

/** Jobs that bundle the library, on an unchanged cluster of two TaskManagers. */
@EnabledOnOs(OS.LINUX)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(300)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class SessionClusterITCase {
    private final Map<Child, Host> hosts = new HashMap<>();
    private ProcessCluster cluster;
    private List<Path> jars;

    @BeforeAll
    @Timeout(300)
    void start() throws Exception {
        Path library = Jars.library();
        cluster =
                new ProcessCluster(
                        "session", Jars.flink(), Host.onLoopback(), Footprint.NO_KEPT_CONNECTIONS);
        jars = List.of(Jars.tests(cluster.directory()), library);
        addTaskManager();
        addTaskManager();
        cluster.awaitReady();
    }

    private void addTaskManager() throws IOException {
        Host host = Host.onLoopback();
        hosts.put(cluster.startTaskManager(host), host);
    }

    @AfterAll
    void stop() {
        IOUtils.closeQuietly(cluster);
    }

    @Test
    void trainingSurvivesAKilledTaskManager() throws Exception {
        String expected = Training.undisturbed(cluster, Jars.examples());
        Training training = new Training(cluster, Jars.examples(), 200);
        training.awaitCheckpointedStep();
        cluster.taskManagers().get(0).close();
        addTaskManager();
        assertThat(training.result()).isEqualTo(expected);
        assertThat(cluster.jobManager().log())
                .containsPattern("Restoring job \\w+ from Checkpoint");
        cluster.awaitReady();
    }

    /** Last, since its array needs almost a third of the heap, where no job may have left any. */
    @Test
    @Order(Integer.MAX_VALUE)
    void anArrayLargerThanTheDirectMemoryGoesThrough() throws Exception {
        StreamExecutionEnvironment env = cluster.environment(jars, 2);
        Jobs.sumLargeArray(env);
        env.execute();
        for (Child taskManager : cluster.taskManagers()) {
            assertThat(taskManager.log())
                    .contains("-XX:MaxDirectMemorySize=", "right sums: " + Jobs.LARGE_LENGTH);
        }
    }

    @Test
    void aJobBindsWithinItsPortRangeOrStatesTheRange() throws Exception {
        String range = "collectives.port-range=16300-16302";
        InetAddress host =
                InetAddress.getByName(hosts.get(cluster.taskManagers().get(0)).address());
        try (ServerSocket first = new ServerSocket(16300, 1, host)) {
            Gathering job = Gathering.start(cluster, cluster.environment(jars, 4, range), "ranged");
            assertThatThrownBy(() -> new ServerSocket(first.getLocalPort() + 1, 1, host).close())
                    .isInstanceOf(BindException.class);
            job.finish();
            try (ServerSocket second = new ServerSocket(16301, 1, host);
                    ServerSocket third = new ServerSocket(16302, 1, host)) {
                assertThatThrownBy(
                                () ->
                                        Gathering.start(
                                                cluster,
                                                cluster.environment(jars, 4, range),
                                                "portless"))
                        .hasStackTraceContaining(
                                "No port of collectives.port-range 16300-16302 could be bound on "
                                        + host.getHostAddress());
            }
        }
    }

    @Test
    void aRankThatNeverArrivesIsNamedAndASlowOneFailsNothing() throws Exception {
        Path gate = cluster.directory().resolve("straggler.gate");
        StreamExecutionEnvironment env =
                cluster.environment(
                        jars,
                        4,
                        "heartbeat.timeout=5 s",
                        "execution.checkpointing.interval=1 h",
                        // Flink may start with a checkpoint, which then meets the stall.
                        "execution.checkpointing.tolerable-failed-checkpoints=1",
                        "execution.checkpointing.checkpoints-after-tasks-finish=false",
                        "execution.checkpointing.timeout=4 s");
        Jobs.straggle(env, gate.toString());
        JobClient job = env.executeAsync();
        Pattern stall =
                Pattern.compile("allReduce.* in round 0 has waited (\\d+) ms\\. Missing: (.*)");
        Child.patiently()
                .until(
                        () ->
                                stall.matcher(cluster.logs())
                                        .results()
                                        .anyMatch(line -> Long.parseLong(line.group(1)) > 5000));
        Files.createFile(gate);
        job.getJobExecutionResult().get();

        String straggler = null;
        for (Child taskManager : cluster.taskManagers()) {
            if (taskManager.log().contains("the straggler is here")) {
                straggler =
                        "rank 2 at " + Pattern.quote(hosts.get(taskManager).address()) + ":\\d+";
            }
        }
        String logs = cluster.logs();
        String missing = straggler + "\\.";
        assertThat(stall.matcher(logs).results().map(line -> line.group(2)))
                .allMatch(ranks -> ranks.matches(missing));
        assertThat(logs)
                .containsPattern(straggler + " is in no call; its last calls: .*barrier")
                .containsPattern("rank 1 at \\S+ waits in allReduce")
                .contains("write it with iterate", "the ranks add up to 6");
    }

    @Test
    void metricsShowRoundsTheStragglerTrafficAndBacklog() throws Exception {
        Path gate = cluster.directory().resolve("metrics.gate");
        StreamExecutionEnvironment env = cluster.environment(jars, 4);
        Jobs.measured(env, gate.toString());
        JobClient job = env.executeAsync();
        try {
            Child.patiently()
                    .untilAsserted(
                            () ->
                                    assertThat(metric(job, "rounds"))
                                            .containsExactly(1L, 1L, 1L, 1L));
            Files.createFile(gate);
            Child.patiently()
                    .untilAsserted(
                            () -> {
                                assertThat(metric(job, "lateRecords"))
                                        .containsExactly(1L, 1L, 1L, 1L);
                                assertThat(metric(job, "pendingBytes").get(0))
                                        .isBetween(128L << 20, 140L << 20);
                            });
            assertThat(metric(job, "pendingBytes").subList(1, 4)).containsOnly(0L);
            assertThat(metric(job, "spilledBytes").get(0)).isBetween(1L << 20, 129L << 20);
            List<Long> waits = metric(job, "waitMillis");
            List<Long> calls = metric(job, "callMillis");
            for (int rank : List.of(0, 1, 3)) {
                assertThat(waits.get(rank))
                        .as("rank %s of %s", rank, waits)
                        .isGreaterThan(waits.get(2))
                        .isLessThanOrEqualTo(calls.get(rank));
            }
            // Each of two TaskManagers must get at least one array's worth from the other.
            assertThat(metric(job, "tcpBytes").stream().mapToLong(Long::longValue).sum())
                    .isBetween(2L << 20, 9L << 20);
            assertThat(metric(job, "memoryBytes").stream().mapToLong(Long::longValue).sum())
                    .isGreaterThan(1L << 20);
        } finally {
            job.cancel().get();
        }
    }

    /** Returns a metric by rank, as far as the JobManager has fetched it. */
    private List<Long> metric(JobClient job, String name) throws IOException {
        String path = "/jobs/" + job.getJobID();
        List<Long> values = new ArrayList<>();
        for (JsonNode vertex : cluster.rest(path).path("vertices")) {
            for (int rank = 0; rank < vertex.path("parallelism").asInt(); rank++) {
                cluster.rest(
                                path
                                        + "/vertices/"
                                        + vertex.path("id").asText()
                                        + "/subtasks/"
                                        + rank
                                        + "/metrics?get=measured.collectives."
                                        + name)
                        .forEach(metric -> values.add(metric.path("value").asLong()));
            }
        }
        return values;
    }

    @Test
    void twoCopiesOfAJobRunSideBySide() throws Exception {
        Gathering.runTwins(cluster, jars);
    }

    @Test
    @Tag("long")
    @Timeout(900)
    void fiftyCancelledJobsLeaveNothing() throws Exception {
        Footprint.assertNothingIsLeftAfter(50, cluster, jars);
    }
}
