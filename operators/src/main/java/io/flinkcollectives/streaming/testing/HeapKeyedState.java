package io.flinkcollectives.streaming.testing;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.flink.api.common.ExecutionConfig;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.metrics.groups.UnregisteredMetricsGroup;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.jobgraph.JobVertexID;
import org.apache.flink.runtime.query.KvStateRegistry;
import org.apache.flink.runtime.state.AbstractKeyedStateBackend;
import org.apache.flink.runtime.state.KeyGroupRange;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.runtime.state.KeyedStateBackendParametersImpl;
import org.apache.flink.runtime.state.KeyedStateHandle;
import org.apache.flink.runtime.state.LocalRecoveryConfig;
import org.apache.flink.runtime.state.TaskStateManager;
import org.apache.flink.runtime.state.hashmap.HashMapStateBackend;
import org.apache.flink.runtime.state.memory.MemCheckpointStreamFactory;
import org.apache.flink.runtime.state.ttl.TtlTimeProvider;
import org.apache.flink.util.SimpleUserCodeClassLoader;
import org.apache.flink.util.concurrent.FutureUtils;
import org.jspecify.annotations.Nullable;

/** Flink's heap backend for one rank's keys, without a task around it. */
final class HeapKeyedState implements AutoCloseable {
    private final AbstractKeyedStateBackend<Object> backend;

    /** Takes its own key groups from the snapshots of all old ranks. */
    @SuppressWarnings("unchecked")
    HeapKeyedState(
            TypeInformation<?> keyType,
            int keyGroups,
            Communicator group,
            ExecutionConfig config,
            TtlTimeProvider clock,
            List<KeyedStateHandle> snapshots)
            throws IOException {
        KeyGroupRange range =
                KeyGroupRangeAssignment.computeKeyGroupRangeForOperatorIndex(
                        keyGroups, group.size(), group.rank());
        Environment environment =
                answering(
                        Environment.class,
                        Map.of(
                                "getExecutionConfig", config,
                                "getUserCodeClassLoader",
                                        SimpleUserCodeClassLoader.create(
                                                Thread.currentThread().getContextClassLoader()),
                                "getTaskStateManager",
                                        answering(
                                                TaskStateManager.class,
                                                Map.of(
                                                        "createLocalRecoveryConfig",
                                                        LocalRecoveryConfig
                                                                .BACKUP_AND_RECOVERY_DISABLED))));
        JobID job = new JobID();
        this.backend =
                new HashMapStateBackend()
                        .createKeyedStateBackend(
                                new KeyedStateBackendParametersImpl<>(
                                        environment,
                                        job,
                                        "harness",
                                        (TypeSerializer<Object>)
                                                keyType.createSerializer(
                                                                config.getSerializerConfig())
                                                        .duplicate(),
                                        keyGroups,
                                        range,
                                        new KvStateRegistry()
                                                .createTaskRegistry(job, new JobVertexID()),
                                        clock,
                                        new UnregisteredMetricsGroup(),
                                        snapshots.stream()
                                                .flatMap(
                                                        old ->
                                                                Stream.ofNullable(
                                                                        old.getIntersection(range)))
                                                .toList(),
                                        new CloseableRegistry()));
    }

    /**
     * These interfaces differ between Flink's versions, but not in what the backend asks of them.
     */
    private static <T> T answering(Class<T> type, Map<String, Object> answers) {
        return type.cast(
                Proxy.newProxyInstance(
                        type.getClassLoader(),
                        new Class<?>[] {type},
                        (proxy, method, arguments) ->
                                requireNonNull(answers.get(method.getName()), method::toString)));
    }

    AbstractKeyedStateBackend<Object> backend() {
        return backend;
    }

    /** Returns null if there is no state. */
    @Nullable KeyedStateHandle snapshot() throws Exception {
        return FutureUtils.runIfNotDoneAndGet(
                        backend.snapshot(
                                0,
                                0,
                                new MemCheckpointStreamFactory(Integer.MAX_VALUE),
                                CheckpointOptions.forCheckpointWithDefaultLocation()))
                .getJobManagerOwnedSnapshot();
    }

    @Override
    public void close() {
        backend.dispose();
    }
}
