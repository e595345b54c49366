package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.apache.flink.util.ChildFirstClassLoader;

/** What a TaskManager holds, as its JVM and the kernel tell it. */
record Footprint(long ownThreads, long socketsAndSelectors, long nodes, long classLoaders) {
    /** Else Flink keeps a socket for each direction in which a job has sent records. */
    static final String NO_KEPT_CONNECTIONS =
            "taskmanager.network.tcp-connection.enable-reuse-across-jobs=false";

    /**
     * Each of Flink's four Netty client threads keeps the class loader of the job that started it,
     * and JDK 17 keeps those that last linked a record's equals or toString.
     */
    private static final int KEPT_BY_OTHERS = 4 + 2;

    /** Submits and cancels a job many times. The first time lets Flink open what it keeps. */
    static void assertNothingIsLeftAfter(int cycles, ProcessCluster cluster, List<Path> jars)
            throws Exception {
        Gathering first =
                Gathering.start(cluster, cluster.environment(jars, 4), "first of " + cycles);
        Map<Child, Footprint> running = new HashMap<>();
        for (Child taskManager : cluster.taskManagers()) {
            running.put(taskManager, of(taskManager));
        }
        first.cancel();
        Map<Child, Footprint> baselines = new HashMap<>();
        for (Child taskManager : cluster.taskManagers()) {
            Footprint busy = running.get(taskManager);
            assertThat(
                            List.of(
                                    busy.ownThreads,
                                    busy.socketsAndSelectors,
                                    busy.nodes,
                                    busy.classLoaders))
                    .doesNotContain(0L);
            baselines.put(taskManager, awaitIdle(taskManager, busy.socketsAndSelectors - 1));
        }
        for (int cycle = 0; cycle < cycles; cycle++) {
            Gathering.start(
                            cluster,
                            cluster.environment(jars, 4),
                            "cycle " + cycle + " of " + cycles)
                    .cancel();
        }
        baselines.forEach(
                (taskManager, baseline) -> awaitIdle(taskManager, baseline.socketsAndSelectors));
    }

    private static Footprint awaitIdle(Child taskManager, long mostDescriptors) {
        return Child.patiently()
                .atMost(Duration.ofSeconds(60))
                .until(
                        () -> of(taskManager),
                        now ->
                                now.ownThreads == 0
                                        && now.nodes == 0
                                        && now.classLoaders <= KEPT_BY_OTHERS
                                        && now.socketsAndSelectors <= mostDescriptors);
    }

    private static Footprint of(Child process) throws Exception {
        String pid = String.valueOf(process.pid());
        String liveObjects = Child.run(Child.jdk("jcmd"), pid, "GC.class_histogram");
        return new Footprint(
                lines(Child.run(Child.jdk("jcmd"), pid, "Thread.print"), "\"collectives.*"),
                lines(
                        Child.run("sh", "-c", "ls -l /proc/" + pid + "/fd || true"),
                        ".*(socket:|eventpoll).*"),
                instances(liveObjects, "io.flinkcollectives.internal.net.DefaultNode"),
                instances(liveObjects, ChildFirstClassLoader.class.getName()));
    }

    private static long lines(String text, String pattern) {
        return text.lines().filter(line -> line.matches(pattern)).count();
    }

    private static long instances(String histogram, String type) {
        return Pattern.compile("(?m)(\\d+) +\\d+ +" + Pattern.quote(type) + "$")
                .matcher(histogram)
                .results()
                .mapToLong(row -> Long.parseLong(row.group(1)))
                .sum();
    }
}
