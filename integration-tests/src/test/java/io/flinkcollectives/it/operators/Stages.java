package io.flinkcollectives.it.operators;

import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.SavepointRestoreSettings;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/**
 * A script that one source subtask plays in stages, each in a job of its own that starts from the
 * last one's savepoint.
 */
final class Stages {
    /** A record, or without a value a watermark. */
    record Step(Long value, long time) implements Serializable {}

    /** Builds the job of a stage. */
    interface Job {
        SingleOutputStreamOperator<?> on(DataStream<Long> input);
    }

    private final TestCluster cluster;
    private final Path directory;
    private final String[] options;
    private final List<Step> steps = new ArrayList<>();
    private String savepoint;

    Stages(TestCluster cluster, Path directory, String... options) {
        this.options = options;
        this.cluster = cluster;
        this.directory = directory;
    }

    Stages record(long value, long time) {
        steps.add(new Step(value, time));
        return this;
    }

    Stages records(long from, long to) {
        LongStream.range(from, to).forEach(value -> record(value, value));
        return this;
    }

    Stages watermark(long time) {
        steps.add(new Step(null, time));
        return this;
    }

    /** Plays the steps so far and stops with a savepoint. Returns the results as value@time. */
    List<String> stop(int parallelism, Job job) throws Exception {
        return run(parallelism, job, true, false);
    }

    List<String> drain(int parallelism, Job job) throws Exception {
        return run(parallelism, job, true, true);
    }

    /** Plays the steps so far as the whole input. The last savepoint stays the next one's start. */
    List<String> finish(int parallelism, Job job) throws Exception {
        return run(parallelism, job, false, false);
    }

    private List<String> run(int parallelism, Job job, boolean stops, boolean drains)
            throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(parallelism, options);
        List<Step> script = List.copyOf(steps);
        Shared<AtomicBoolean> played = new Shared<>(new AtomicBoolean());
        DataStream<Long> input =
                ScriptedSource.add(
                                env,
                                Types.LONG,
                                new long[] {script.size() + (stops ? 1 : 0)},
                                (unused, index, out) -> {
                                    if (index == script.size()) {
                                        played.get().set(true);
                                        return false;
                                    }
                                    Step step = script.get((int) index);
                                    if (step.value == null) {
                                        out.emitWatermark(new Watermark(step.time));
                                    } else {
                                        out.collect(step.value, step.time);
                                    }
                                    return true;
                                })
                        .setParallelism(1)
                        .uid("source");
        Results<?> results =
                Results.of(job.on(input).setParallelism(parallelism).uid("collective"), "results");
        JobGraph graph = env.getStreamGraph().getJobGraph();
        if (savepoint != null) {
            // Else Flink would refuse some changes first, for the operators that they remove.
            graph.setSavepointRestoreSettings(SavepointRestoreSettings.forPath(savepoint, true));
        }
        JobID id = cluster.flink().submitJob(graph).get().getJobID();
        if (stops) {
            cluster.awaitWhileRunning(id, () -> played.get().get());
            savepoint = cluster.stop(id, directory, drains);
        } else {
            cluster.await(id);
        }
        return results.entries().stream()
                .flatMap(List::stream)
                .map(entry -> entry.value() + "@" + entry.timestamp())
                .toList();
    }
}
