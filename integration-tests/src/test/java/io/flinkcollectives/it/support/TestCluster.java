package io.flinkcollectives.it.support;

import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.StreamSupport;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.core.execution.SavepointFormatType;
import org.apache.flink.runtime.execution.ExecutionState;
import org.apache.flink.runtime.executiongraph.AccessExecutionGraph;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.runtime.jobmaster.JobResult;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.runtime.rpc.RpcSystem;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Reference;
import org.apache.flink.util.function.ThrowingRunnable;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A MiniCluster on loopback. As a static JUnit extension, it lives as long as its test class. */
public final class TestCluster implements AutoCloseable, AfterAllCallback {
    /** The placement most likely to part an Intake from its Rank. Flink has TASKS from 2.2 on. */
    public static final String SPREAD_TASKS =
            "taskmanager.load-balance.mode="
                    + (Arrays.toString(TaskManagerOptions.TaskManagerLoadBalanceMode.values())
                                    .contains("TASKS")
                            ? "TASKS"
                            : "SLOTS");

    /**
     * For a test that triggers its own checkpoints. Flink's final checkpoint aborts if a task
     * finishes at that moment, and the job then waits for the next periodic one.
     */
    public static final String RARE_CHECKPOINTS = "execution.checkpointing.interval=20 s";

    /** A cluster that loads its own has all of Pekko loaded and compiled again. */
    private static final RpcSystem RPC = RpcSystem.load();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(RPC::close));
    }

    private final Configuration configuration;
    private final int taskManagers;
    private final int slots;
    private MiniCluster cluster;
    private int nextToKill;

    public TestCluster(int taskManagers, int slots, String... options) {
        this.taskManagers = taskManagers;
        this.slots = slots;
        this.configuration =
                configuration(
                        "rest.bind-port=0",
                        "rest.bind-address=localhost",
                        "jobmanager.bind-host=localhost",
                        "taskmanager.bind-host=localhost",
                        "taskmanager.host=localhost",
                        "taskmanager.memory.network.min=128m",
                        "taskmanager.memory.network.max=128m",
                        "taskmanager.memory.managed.size=256m");
        configuration.addAll(configuration(options));
    }

    /** Parses {@code key=value} options. */
    public static Configuration configuration(String... options) {
        Configuration configuration = new Configuration();
        for (String option : options) {
            configuration.setString(
                    option.substring(0, option.indexOf('=')),
                    option.substring(option.indexOf('=') + 1));
        }
        return configuration;
    }

    public synchronized MiniCluster flink() {
        if (cluster == null) {
            cluster =
                    new MiniCluster(
                            new MiniClusterConfiguration.Builder()
                                    .setConfiguration(configuration)
                                    .setNumTaskManagers(taskManagers)
                                    .setNumSlotsPerTaskManager(slots)
                                    .build(),
                            () -> Reference.borrowed(RPC));
            ThrowingRunnable.unchecked(cluster::start).run();
        }
        return cluster;
    }

    /** Returns an environment whose jobs do not restart, unless the options say so. */
    public static StreamExecutionEnvironment environment(int parallelism, String... options) {
        Configuration configuration =
                configuration("restart-strategy.type=none", "parallelism.default=" + parallelism);
        configuration.addAll(configuration(options));
        return new StreamExecutionEnvironment(configuration);
    }

    public JobID submit(StreamExecutionEnvironment environment) throws Exception {
        return submit(environment, null);
    }

    public JobID submit(StreamExecutionEnvironment environment, String savepoint) throws Exception {
        JobGraph graph = environment.getStreamGraph().getJobGraph();
        if (savepoint != null) {
            graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint));
        }
        return flink().submitJob(graph).get().getJobID();
    }

    /**
     * Waits for the job's end, and throws what failed it. A job that outlives its test is
     * cancelled.
     */
    public void await(JobID job) throws Exception {
        try {
            flink().requestJobResult(job).get().toJobExecutionResult(getClass().getClassLoader());
        } catch (InterruptedException e) {
            var unused = flink().cancelJob(job);
            throw e;
        }
    }

    public void run(StreamExecutionEnvironment environment) throws Exception {
        await(submit(environment));
    }

    public void cancel(JobID job) throws Exception {
        flink().cancelJob(job).get();
        flink().requestJobResult(job).get();
    }

    /** Waits for a condition, but fails with the job's own cause if the job ends first. */
    public void awaitWhileRunning(JobID job, Callable<Boolean> condition) throws Exception {
        CompletableFuture<JobResult> result = flink().requestJobResult(job);
        // A restart may make the condition false again, so it is not asked twice.
        boolean held =
                Awaitility.await()
                        .pollInterval(Duration.ofMillis(5))
                        .atMost(Duration.ofSeconds(100))
                        .until(condition, holds -> holds || result.isDone());
        if (!held && !condition.call()) {
            await(job);
            throw new AssertionError("The job ended before the condition held");
        }
    }

    public void awaitAllTasksRunning(JobID job) throws Exception {
        awaitWhileRunning(
                job,
                () -> {
                    AccessExecutionGraph graph = flink().getExecutionGraph(job).get();
                    return graph.getState() == JobStatus.RUNNING
                            && StreamSupport.stream(
                                            graph.getAllExecutionVertices().spliterator(), false)
                                    .allMatch(
                                            task ->
                                                    task.getExecutionState()
                                                                    == ExecutionState.RUNNING
                                                            || task.getExecutionState()
                                                                    == ExecutionState.FINISHED);
                });
    }

    public String stop(JobID job, Path directory, boolean drain) throws Exception {
        awaitAllTasksRunning(job);
        String savepoint =
                flink().stopWithSavepoint(
                                job,
                                directory.toUri().toString(),
                                drain,
                                SavepointFormatType.CANONICAL)
                        .get();
        await(job);
        return savepoint;
    }

    /** Ends the oldest TaskManager, and starts another in its place. */
    public synchronized void replaceTaskManager() throws Exception {
        flink().terminateTaskManager(nextToKill++).get();
        flink().startTaskManager();
    }

    @Override
    public void afterAll(ExtensionContext context) throws Exception {
        close();
    }

    @Override
    public synchronized void close() throws Exception {
        if (cluster != null) {
            cluster.close();
            cluster = null;
        }
    }
}
