package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The example {@code train} under {@code flink run}, slow enough to be disturbed. */
final class Training {
    private static final Pattern STEP = Pattern.compile("step +(\\d+) +objective");
    private static final Pattern CHECKPOINT = Pattern.compile("Completed checkpoint");

    private final ProcessCluster cluster;
    private final int firstStepsBefore;
    private final Child client;

    Training(ProcessCluster cluster, Path jar, int stepMillis, String... options)
            throws IOException {
        this.cluster = cluster;
        firstStepsBefore = Collections.frequency(allSteps(), 1);
        List<String> arguments =
                new ArrayList<>(
                        List.of(
                                "-p",
                                "4",
                                "-Dexecution.checkpointing.interval=200ms",
                                "-Drestart-strategy.type=fixed-delay",
                                "-Drestart-strategy.fixed-delay.attempts="
                                        + (stepMillis == 0 ? 0 : 100)));
        Stream.of(options).map(option -> "-D" + option).forEach(arguments::add);
        arguments.addAll(
                List.of(
                        jar.toString(),
                        "train",
                        "--rows",
                        "4000",
                        "--step-delay",
                        String.valueOf(stepMillis)));
        client = cluster.flinkRun(arguments);
    }

    /** Returns the last line of a training that nothing disturbs. */
    static String undisturbed(ProcessCluster cluster, Path jar) throws Exception {
        return new Training(cluster, jar, 0).result();
    }

    private List<Integer> allSteps() throws IOException {
        return STEP.matcher(cluster.logs())
                .results()
                .map(step -> Integer.valueOf(step.group(1)))
                .toList();
    }

    /** Waits until more steps have been taken, and a checkpoint holds them. */
    void awaitCheckpointedStep() throws IOException {
        int steps = allSteps().size();
        Child.patiently().until(() -> !client.isAlive() || allSteps().size() > steps + 1);
        long checkpoints = checkpoints();
        Child.patiently().until(() -> !client.isAlive() || checkpoints() > checkpoints + 1);
        assertThat(client.isAlive()).as("still training after:%n%s", client.log()).isTrue();
    }

    private long checkpoints() throws IOException {
        return CHECKPOINT.matcher(cluster.jobManager().log()).results().count();
    }

    /** Waits for the end, checks that training never started over, and returns its last line. */
    String result() throws Exception {
        List<String> results =
                client.awaitSuccess()
                        .lines()
                        .filter(line -> line.startsWith("objective="))
                        .toList();
        assertThat(results).hasSize(1);
        assertThat(Collections.frequency(allSteps(), 1))
                .as("first steps")
                .isEqualTo(firstStepsBefore + 1);
        return results.get(0);
    }
}
