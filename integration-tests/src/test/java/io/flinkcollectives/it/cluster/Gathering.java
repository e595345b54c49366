package io.flinkcollectives.it.cluster;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.JobStatus;
import org.apache.flink.core.execution.JobClient;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** A running {@link Jobs#gather} job whose ranks are on all TaskManagers. */
record Gathering(JobClient job, Path gate) {
    static Gathering start(ProcessCluster cluster, StreamExecutionEnvironment env, String name)
            throws Exception {
        Path gate = cluster.directory().resolve(name + ".gate");
        Jobs.gather(env, name, gate.toString());
        JobClient job = env.executeAsync(name);

        CompletableFuture<JobExecutionResult> result = job.getJobExecutionResult();
        Child.patiently().until(() -> result.isDone() || runsEverywhere(cluster, name));
        if (result.isDone()) {
            result.get();
        }
        return new Gathering(job, gate);
    }

    /** Runs two copies at once, each of which checks that it gets only its own payloads. */
    static void runTwins(ProcessCluster cluster, List<Path> jars) throws Exception {
        String range = "collectives.port-range=" + RelayedCluster.LINK_PORTS;
        Gathering first = start(cluster, cluster.environment(jars, 4, range), "first twin");
        Gathering second = start(cluster, cluster.environment(jars, 4, range), "second twin");
        first.finish();
        second.finish();
    }

    private static boolean runsEverywhere(ProcessCluster cluster, String name) throws IOException {
        for (Child taskManager : cluster.taskManagers()) {
            if (!taskManager.log().contains(name + " runs ")) {
                return false;
            }
        }
        return true;
    }

    /** Lets the job end, and throws if any rank has got a wrong payload. */
    void finish() throws Exception {
        Files.createFile(gate);
        job.getJobExecutionResult().get();
    }

    void cancel() throws Exception {
        job.cancel().get();
        Child.patiently().until(() -> job.getJobStatus().get() == JobStatus.CANCELED);
    }
}
