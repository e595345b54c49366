package io.flinkcollectives.examples.support;

import java.net.URI;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.flink.client.deployment.executors.LocalExecutor;
import org.apache.flink.client.deployment.executors.LocalExecutorFactory;
import org.apache.flink.client.program.rest.RestClusterClient;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.CoreOptions;
import org.apache.flink.configuration.DeploymentOptions;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.RestOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.configuration.WebOptions;
import org.apache.flink.core.execution.PipelineExecutor;
import org.apache.flink.core.execution.PipelineExecutorFactory;
import org.apache.flink.core.execution.PipelineExecutorServiceLoader;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.jspecify.annotations.Nullable;

/**
 * Flink's local execution on loopback, whose cluster can still be asked after its job has ended.
 */
final class EmbeddedCluster implements PipelineExecutorServiceLoader, AutoCloseable {
    private static final int PARALLELISM = 4;

    private final CompletableFuture<MiniCluster> started = new CompletableFuture<>();
    private final CompletableFuture<Boolean> released = new CompletableFuture<>();

    StreamExecutionEnvironment environment(Configuration given, @Nullable Integer webPort) {
        Configuration options =
                new Configuration()
                        .set(DeploymentOptions.TARGET, LocalExecutor.NAME)
                        .set(DeploymentOptions.ATTACHED, true)
                        .set(CoreOptions.DEFAULT_PARALLELISM, PARALLELISM)
                        .set(JobManagerOptions.BIND_HOST, "localhost")
                        .set(TaskManagerOptions.BIND_HOST, "localhost")
                        .set(TaskManagerOptions.HOST, "localhost")
                        .set(RestOptions.BIND_ADDRESS, "localhost")
                        .set(RestOptions.BIND_PORT, webPort == null ? "0" : webPort.toString())
                        .set(WebOptions.SUBMIT_ENABLE, false);
        if (webPort == null) {
            // The REST API's answers may be this old. The web UI would also poll at this rate.
            options.set(WebOptions.REFRESH_INTERVAL, Duration.ofMillis(100));
        }
        options.addAll(given);
        return new StreamExecutionEnvironment(this, options, getClass().getClassLoader());
    }

    RestClusterClient<?> connect(Configuration options) throws Exception {
        URI address = started.get().getRestAddress().get();
        return new RestClusterClient<>(
                new Configuration(options)
                        .set(RestOptions.ADDRESS, address.getHost())
                        .set(RestOptions.PORT, address.getPort()),
                "embedded");
    }

    @Override
    public PipelineExecutorFactory getExecutorFactory(Configuration unused) {
        return new LocalExecutorFactory() {
            @Override
            public PipelineExecutor getExecutor(Configuration options) {
                return LocalExecutor.createWithFactory(options, EmbeddedCluster.this::create);
            }
        };
    }

    private MiniCluster create(MiniClusterConfiguration options) {
        MiniCluster cluster =
                new MiniCluster(options) {
                    @Override
                    public CompletableFuture<Void> closeAsync() {
                        // A cluster that could not start waits for this call.
                        return isRunning()
                                ? released.thenCompose(unused -> super.closeAsync())
                                : super.closeAsync();
                    }
                };
        started.complete(cluster);
        return cluster;
    }

    @Override
    public Stream<String> getExecutorNames() {
        return Stream.of(LocalExecutor.NAME);
    }

    /** Waits until the cluster has deleted its files. */
    @Override
    public void close() {
        released.complete(true);
        if (started.isDone()) {
            started.join().closeAsync().join();
        }
    }
}
