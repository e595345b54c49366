package io.flinkcollectives.benchmarks.jobs;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.benchmarks.Jvm;
import io.flinkcollectives.benchmarks.hosts.HostLayout;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * Slots in this JVM, or in TaskManager processes: two on loopback, or one on each of some hosts.
 */
final class Cluster implements AutoCloseable {
    private final Configuration configuration =
            Configuration.fromMap(
                    Map.of(
                            "jobmanager.rpc.address",
                            "localhost",
                            "jobmanager.bind-host",
                            "localhost",
                            "rest.address",
                            "localhost",
                            "rest.bind-address",
                            "localhost",
                            "taskmanager.host",
                            "localhost",
                            "taskmanager.bind-host",
                            "localhost",
                            "taskmanager.memory.network.min",
                            "256m",
                            "taskmanager.memory.network.max",
                            "256m",
                            "restart-strategy.type",
                            "none"));
    private final Deque<AutoCloseable> parts = new ArrayDeque<>();
    private final @Nullable MiniCluster embedded;
    private int restPort;
    private int parallelism = 2;

    Cluster(boolean processes) throws Exception {
        this(processes, 2);
    }

    Cluster(boolean processes, int embeddedSlots) throws Exception {
        this(processes, embeddedSlots, MemorySize.ZERO);
    }

    /** Flink sorts in {@code managed} memory in BATCH mode. */
    Cluster(boolean processes, int embeddedSlots, MemorySize managed) throws Exception {
        if (processes || managed.getBytes() > 0) {
            configuration.set(TaskManagerOptions.MANAGED_MEMORY_SIZE, managed);
        }
        if (processes) {
            embedded = null;
            Path folder = startJobManager();
            for (int i = 0; i < 2; i++) {
                start(List.of(), FlinkProcess.taskManager(forProcesses()), folder, Jvm.PRE_TOUCH);
            }
        } else {
            embedded =
                    new MiniCluster(
                            new MiniClusterConfiguration.Builder()
                                    .setConfiguration(configuration)
                                    .withRandomPorts()
                                    .setNumSlotsPerTaskManager(embeddedSlots)
                                    .build());
            parts.push(embedded);
            embedded.start();
        }
    }

    /** Starts a TaskManager on each host of a layout. This process must run on their switch. */
    Cluster(HostLayout layout) throws Exception {
        embedded = null;
        parallelism = layout.ranks();
        configuration
                .set(TaskManagerOptions.MANAGED_MEMORY_SIZE, MemorySize.ZERO)
                .set(JobManagerOptions.ADDRESS, HostLayout.SWITCH)
                .set(JobManagerOptions.BIND_HOST, HostLayout.SWITCH);
        Path folder = startJobManager();
        for (int host = 0; host < layout.hostCount(); host++) {
            Configuration options =
                    forProcesses()
                            .set(TaskManagerOptions.HOST, HostLayout.address(host))
                            .set(TaskManagerOptions.BIND_HOST, HostLayout.address(host))
                            .set(TaskManagerOptions.NUM_TASK_SLOTS, layout.ranksOn(host));
            start(HostLayout.enter(host), FlinkProcess.taskManager(options), folder, Jvm.PRE_TOUCH);
        }
    }

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    /** Returns the folder of the cluster's files. */
    private Path startJobManager() throws IOException {
        restPort = freePort();
        Path folder = Files.createTempDirectory("collectives-cluster");
        parts.push(() -> org.apache.flink.util.FileUtils.deleteDirectory(folder.toFile()));
        configuration
                .set(JobManagerOptions.PORT, freePort())
                .set(CoreOptions.TMP_DIRS, folder.toString());
        start(List.of(), FlinkProcess.jobManager(forProcesses()), folder);
        return folder;
    }

    private Configuration forProcesses() {
        return new Configuration(configuration)
                .set(RestOptions.PORT, restPort)
                .set(TaskManagerOptions.TOTAL_PROCESS_MEMORY, MemorySize.parse("3g"))
                .set(JobManagerOptions.TOTAL_PROCESS_MEMORY, MemorySize.parse("1600m"));
    }

    private void start(List<String> launcher, FlinkProcess flink, Path folder, String... options)
            throws IOException {
        List<String> java = new ArrayList<>(launcher);
        java.addAll(Jvm.java(List.of(options)));
        Process process =
                flink.prepare(folder.resolve("process-" + parts.size()), java)
                        .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                        .redirectError(ProcessBuilder.Redirect.INHERIT)
                        .start();
        parts.push(() -> process.destroyForcibly().waitFor());
    }

    MiniCluster embedded() {
        return requireNonNull(embedded);
    }

    StreamExecutionEnvironment environment() {
        Configuration job =
                new Configuration(configuration)
                        .set(DeploymentOptions.TARGET, "remote")
                        .set(DeploymentOptions.ATTACHED, true)
                        .set(RestOptions.PORT, restPort)
                        .set(CoreOptions.DEFAULT_PARALLELISM, parallelism)
                        .set(PipelineOptions.OBJECT_REUSE, true);
        return new StreamExecutionEnvironment(job);
    }

    /**
     * Avoids the REST client where it can, as compiling that would share the cores with the job.
     */
    JobExecutionResult execute(StreamExecutionEnvironment env) throws Exception {
        return embedded == null
                ? env.execute()
                : embedded.executeJobBlocking(env.getStreamGraph().getJobGraph());
    }

    @Override
    public void close() throws Exception {
        IOUtils.closeAll(parts);
    }
}
