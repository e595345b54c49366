package io.flinkcollectives.examples.support;

import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import org.apache.flink.api.common.JobID;
import org.apache.flink.client.deployment.ClusterClientFactory;
import org.apache.flink.client.deployment.ClusterDescriptor;
import org.apache.flink.client.deployment.DefaultClusterClientServiceLoader;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.CheckpointingOptions;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.RestartStrategyOptions;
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

    private @Nullable EmbeddedCluster embedded;

    /** Builds the job, runs it and prints its result. */
    protected abstract void run(StreamExecutionEnvironment env) throws Exception;

    @Override
    public final Integer call() throws Exception {
        Configuration given = Configuration.fromMap(options);
        if (parallelism != null) {
            given.set(CoreOptions.DEFAULT_PARALLELISM, parallelism);
        }
        StreamExecutionEnvironment env = StreamExecutionEnvironment.getExecutionEnvironment(given);
        if (!(env instanceof LocalStreamEnvironment)) {
            run(env);
            return 0;
        }
        if (webPort != null) {
            print("Flink's web UI: http://localhost:%d", webPort);
        }
        try (EmbeddedCluster cluster = new EmbeddedCluster()) {
            embedded = cluster;
            run(cluster.environment(given, webPort));
        }
        return 0;
    }

    /** Runs the job, and brings each of its results to the client exactly once. */
    protected final <T> List<T> execute(DataStream<T> results, String jobName) throws Exception {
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
        try (CloseableIterator<T> iterator = results.collectAsync()) {
            JobID job = env.executeAsync(jobName).getJobID();
            Configuration options = Configuration.fromMap(env.getConfiguration().toMap());
            Restarts causes =
                    env.getCheckpointConfig().isCheckpointingEnabled()
                            ? new Restarts(job, () -> connect(options))
                            : null;
            try {
                iterator.forEachRemaining(collected::add);
            } finally {
                if (causes != null) {
                    causes.end();
                }
            }
        }
        check(!collected.isEmpty(), "the job was stopped before it had a result");
        return collected;
    }

    private RestClusterClient<?> connect(Configuration options) throws Exception {
        if (embedded != null) {
            return embedded.connect(options);
        }
        ClusterClientFactory<Object> factory =
                new DefaultClusterClientServiceLoader().getClusterClientFactory(options);
        try (ClusterDescriptor<Object> cluster = factory.createClusterDescriptor(options)) {
            return (RestClusterClient<?>)
                    cluster.retrieve(factory.getClusterId(options)).getClusterClient();
        }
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
