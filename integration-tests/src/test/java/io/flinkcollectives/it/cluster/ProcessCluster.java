package io.flinkcollectives.it.cluster;

import io.flinkcollectives.benchmarks.jobs.FlinkProcess;
import io.flinkcollectives.it.support.TestCluster;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.client.cli.CliFrontend;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.PipelineOptions;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.FileUtils;

/**
 * A standalone session cluster, started as Flink's scripts start it and with the memory of its
 * default configuration. Logs stay in {@code target/clusters}.
 */
public final class ProcessCluster implements AutoCloseable {
    /** Where a process runs: its address, and a command such as {@code ip netns exec} before it. */
    public record Host(String address, List<String> launcher) {
        /** Returns an address of its own on Linux's loopback, where fixed ports are free. */
        public static Host onLoopback() {
            Random random = ThreadLocalRandom.current();
            return new Host(
                    "127."
                            + random.nextInt(1, 255)
                            + "."
                            + random.nextInt(256)
                            + "."
                            + random.nextInt(1, 255),
                    List.of());
        }
    }

    private static final int REST_PORT = 18081;

    private final Path directory;
    private final List<Path> lib;
    private final Host master;
    private final Configuration configuration;
    private final List<Child> children = new ArrayList<>();
    private final List<Child> taskManagers = new ArrayList<>();
    private final Child jobManager;

    /** Starts the JobManager. Options are {@code key=value}, and hold for all processes. */
    public ProcessCluster(String name, List<Path> lib, Host master, String... options)
            throws IOException {
        this.directory = Path.of("target", "clusters", name).toAbsolutePath();
        this.lib = lib;
        this.master = master;
        FileUtils.deleteDirectory(directory.toFile());
        configuration =
                TestCluster.configuration(
                        "jobmanager.memory.process.size=1600m",
                        "taskmanager.memory.process.size=1728m",
                        "taskmanager.numberOfTaskSlots=4",
                        "taskmanager.load-balance.mode=SLOTS",
                        "jobmanager.rpc.address=" + master.address,
                        "jobmanager.bind-host=" + master.address,
                        "jobmanager.rpc.port=16123",
                        // Flink's REST client takes no IPv6 literal.
                        "rest.address=localhost",
                        "rest.bind-address=" + master.address,
                        "rest.port=" + REST_PORT,
                        "heartbeat.interval=1 s",
                        "cluster.registration.error-delay=200 ms",
                        "metrics.fetcher.update-interval=100 ms",
                        "execution.checkpointing.dir=" + directory.resolve("checkpoints").toUri(),
                        "io.tmp.dirs=" + Files.createDirectories(directory.resolve("tmp")),
                        "web.tmpdir=" + directory.resolve("tmp"));
        configuration.addAll(TestCluster.configuration(options));
        // A JobManager of Flink 1.20 dials itself as localhost. To a TaskManager, the machine's
        // name
        // then leads to an address that is not its own, as it often does.
        String machine = Files.readAllLines(Path.of("/proc/sys/kernel/hostname")).get(0);
        Files.writeString(directory.resolve("hosts"), master.address + " localhost " + machine);
        jobManager = start(master, FlinkProcess.jobManager(configuration));
    }

    public Child startTaskManager(Host host, String... options) throws IOException {
        Configuration own = new Configuration(configuration);
        own.addAll(
                TestCluster.configuration(
                        "taskmanager.host=" + host.address,
                        "taskmanager.bind-host=" + host.address));
        own.addAll(TestCluster.configuration(options));
        Child taskManager = start(host, FlinkProcess.taskManager(own));
        taskManagers.add(taskManager);
        return taskManager;
    }

    public void awaitReady() throws IOException {
        for (Child taskManager : taskManagers) {
            taskManager.awaitLog("Successful registration at resource manager");
        }
    }

    /** Starts {@code flink run} on the JobManager's host. */
    public Child flinkRun(List<String> arguments) throws IOException {
        List<String> run = Stream.concat(Stream.of("run"), arguments.stream()).toList();
        return start(master, new FlinkProcess(configuration, "-Xmx512m", CliFrontend.class, run));
    }

    /** Returns an environment that submits from this JVM, with these jars as the job's. */
    public StreamExecutionEnvironment environment(
            List<Path> jars, int parallelism, String... options) {
        StreamExecutionEnvironment env = TestCluster.environment(parallelism, options);
        env.configure(
                TestCluster.configuration(
                                "execution.target=remote",
                                "execution.attached=true",
                                "rest.address=" + master.address,
                                "rest.port=" + REST_PORT)
                        .set(
                                PipelineOptions.JARS,
                                jars.stream().map(jar -> jar.toUri().toString()).toList()));
        return env;
    }

    public JsonNode rest(String path) throws IOException {
        return new ObjectMapper()
                .readTree(URI.create("http://" + master.address + ":" + REST_PORT + path).toURL());
    }

    public Path directory() {
        return directory;
    }

    public Child jobManager() {
        return jobManager;
    }

    /** Returns the TaskManagers that are alive. */
    public List<Child> taskManagers() {
        return taskManagers.stream().filter(Child::isAlive).toList();
    }

    /** Returns all that the processes have logged and printed, the dead ones too. */
    public String logs() throws IOException {
        StringBuilder all = new StringBuilder();
        for (Child child : children) {
            all.append(child.log());
        }
        return all.toString();
    }

    private Child start(Host host, FlinkProcess process) throws IOException {
        Path home = directory.resolve(children.size() + "-" + process.main().getSimpleName());
        List<String> command = new ArrayList<>(host.launcher);
        command.add(Child.jdk("java"));
        command.addAll(
                List.of(
                        // Flink's default configuration opens these and more, for Flink's own sake.
                        "--add-opens=java.base/java.util=ALL-UNNAMED",
                        "--add-opens=java.base/java.lang=ALL-UNNAMED",
                        // A quick start matters more here than peak speed.
                        "-XX:TieredStopAtLevel=1",
                        // Else the JDK's caches keep the class loaders of past jobs while memory
                        // lasts.
                        "-XX:SoftRefLRUPolicyMSPerMB=0",
                        "-Djdk.net.hosts.file=" + directory.resolve("hosts"),
                        "-Djava.io.tmpdir=" + directory.resolve("tmp"),
                        "-Dorg.slf4j.simpleLogger.showDateTime=true",
                        "-Dorg.slf4j.simpleLogger.log.io.flinkcollectives=trace",
                        "-Dorg.apache.logging.log4j.level=INFO",
                        "-cp",
                        lib.stream()
                                .map(Path::toString)
                                .collect(Collectors.joining(File.pathSeparator))));
        Child child = new Child(process.prepare(home, command), home.resolve("log"));
        children.add(child);
        return child;
    }

    @Override
    public void close() throws IOException {
        children.forEach(Child::close);
        FileUtils.deleteDirectory(directory.resolve("tmp").toFile());
    }
}
