package io.flinkcollectives.examples.support;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.CloseableIterator;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/**
 * A job with the options that all examples have, on an embedded cluster or under {@code flink run}.
 */
@Command(
        showDefaultValues = true,
        sortOptions = false,
        abbreviateSynopsis = true,
        usageHelpWidth = 100)
public abstract class Example implements Callable<Integer> {
    private static final int EMBEDDED_PARALLELISM = 4;

    @Option(
            names = {"-p", "--parallelism"},
            paramLabel = "N",
            converter = Positive.class,
            description = "The number of ranks: 4 on the embedded cluster, else Flink's default.")
    private @Nullable Integer parallelism;

    @Option(
            names = "-D",
            paramLabel = "KEY=VALUE",
            showDefaultValue = picocli.CommandLine.Help.Visibility.NEVER,
            description = "A Flink option, such as collectives.link=tcp.")
    private Map<String, String> options = new HashMap<>();

    @Option(
            names = "--web-ui",
            paramLabel = "PORT",
            converter = Positive.class,
            description = "Serves the embedded cluster's web UI on localhost while the job runs.")
    private @Nullable Integer webPort;

    /** Builds the job, runs it and prints its result. */
    protected abstract void run(StreamExecutionEnvironment env) throws Exception;

    @Override
    public final Integer call() throws Exception {
        Configuration given = Configuration.fromMap(options);
        if (parallelism != null) {
            given.set(CoreOptions.DEFAULT_PARALLELISM, parallelism);
        }
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(given);
        if (env instanceof LocalStreamEnvironment) {
            env.configure(embeddedCluster());
            env.configure(given);
        }
        run(env);
        return 0;
    }

    private Configuration embeddedCluster() {
        if (webPort != null) {
            print("Flink's web UI: http://localhost:%d", webPort);
        }
        return new Configuration()
                .set(CoreOptions.DEFAULT_PARALLELISM, EMBEDDED_PARALLELISM)
                .set(JobManagerOptions.BIND_HOST, "localhost")
                .set(TaskManagerOptions.BIND_HOST, "localhost")
                .set(TaskManagerOptions.HOST, "localhost")
                .set(RestOptions.BIND_ADDRESS, "localhost")
                .set(RestOptions.BIND_PORT, webPort == null ? "0" : webPort.toString())
                .set(WebOptions.SUBMIT_ENABLE, false);
    }

    /** Runs the job, and brings each of its results to the client exactly once. */
    protected static <T> List<T> execute(DataStream<T> results, String jobName) throws Exception {
        StreamExecutionEnvironment env = results.getExecutionEnvironment();
        boolean restarts =
                env.getConfiguration()
                        .getOptional(RestartStrategyOptions.RESTART_STRATEGY)
                        .filter(strategy -> !Set.of("none", "off", "disable").contains(strategy))
                        .isPresent();
        if (restarts && !env.getCheckpointConfig().isCheckpointingEnabled()) {
            // Flink's collecting client follows a restart only if the job has checkpoints at all.
            env.enableCheckpointing(Duration.ofDays(365).toMillis());
            // Flink triggers a final checkpoint once; if that aborts, it waits for the next one.
            env.configure(
                    new Configuration()
                            .set(
                                    CheckpointingOptions.ENABLE_CHECKPOINTS_AFTER_TASKS_FINISH,
                                    false));
        }
        List<T> collected = new ArrayList<>();
        try (CloseableIterator<T> iterator = results.executeAndCollect(jobName)) {
            iterator.forEachRemaining(collected::add);
        }
        check(!collected.isEmpty(), "the job was stopped before it had a result");
        return collected;
    }

    /** Prints a line, with numbers in the same form in every locale. */
    @SuppressWarnings("AnnotateFormatMethod")
    public static void print(String format, Object... arguments) {
        System.out.println(String.format(Locale.ROOT, format, arguments));
    }

    /** Checks a result against a sequential one, which rounds its sums in another order. */
    public static void checkClose(double[] result, double[] sequential) {
        check(
                result.length == sequential.length,
                "the result has another length than a sequential run's");
        for (int i = 0; i < result.length; i++) {
            boolean close =
                    Math.abs(result[i] - sequential[i]) <= 1e-9 * (1 + Math.abs(sequential[i]));
            if (!close) {
                throw new ExampleException(
                        "the job got "
                                + result[i]
                                + " where a sequential run gets "
                                + sequential[i]);
            }
        }
    }

    /** Ends the example with a short error unless the condition holds. */
    public static void check(boolean condition, String otherwise) {
        if (!condition) {
            throw new ExampleException(otherwise);
        }
    }
}
