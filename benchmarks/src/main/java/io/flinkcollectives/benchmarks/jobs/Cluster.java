package io.flinkcollectives.benchmarks.jobs;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.benchmarks.Jvm;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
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

/** Slots on loopback: in this JVM, or one in each of two TaskManager processes. */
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
            restPort = freePort();
            startProcesses();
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

    private static int freePort() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    private void startProcesses() throws Exception {
        Configuration cluster = new Configuration(configuration);
        cluster.set(RestOptions.PORT, restPort)
                .set(JobManagerOptions.PORT, freePort())
                .set(TaskManagerOptions.TOTAL_PROCESS_MEMORY, MemorySize.parse("3g"))
                .set(JobManagerOptions.TOTAL_PROCESS_MEMORY, MemorySize.parse("1600m"));
        Path folder = Files.createTempDirectory("collectives-cluster");
        parts.push(() -> org.apache.flink.util.FileUtils.deleteDirectory(folder.toFile()));
        cluster.set(CoreOptions.TMP_DIRS, folder.toString());
        start(FlinkProcess.jobManager(cluster), folder);
        for (int i = 0; i < 2; i++) {
            start(FlinkProcess.taskManager(cluster), folder, Jvm.PRE_TOUCH);
        }
    }

    private void start(FlinkProcess flink, Path folder, String... options) throws IOException {
        Process process =
                flink.prepare(folder.resolve("process-" + parts.size()), Jvm.java(List.of(options)))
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
                        .set(CoreOptions.DEFAULT_PARALLELISM, 2)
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
