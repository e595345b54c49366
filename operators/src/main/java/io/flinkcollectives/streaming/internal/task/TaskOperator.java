package io.flinkcollectives.streaming.internal.task;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.state.ListStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.checkpoint.SavepointType;
import org.apache.flink.runtime.checkpoint.SnapshotType;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.StateInitializationContext;
import org.apache.flink.runtime.taskmanager.TaskManagerRuntimeInfo;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** The base of our operators. It uses only what Flink 1.20 and 2.x have in common. */
public abstract class TaskOperator<IN, OUT> extends AbstractStreamOperator<OUT>
        implements OneInputStreamOperator<IN, OUT> {
    private static final long serialVersionUID = 1L;

    private final transient TaskMetrics taskMetrics;
    private final transient Mailbox mailbox;
    private final transient Deque<AutoCloseable> resources = new ArrayDeque<>();
    private transient @Nullable Node node;

    protected TaskOperator(StreamOperatorParameters<OUT> parameters) {
        processingTimeService = parameters.getProcessingTimeService();
        setup(parameters.getContainingTask(), parameters.getStreamConfig(), parameters.getOutput());
        taskMetrics =
                new TaskMetrics(
                        environment().getMetricGroup().getIOMetricGroup(),
                        getMetricGroup().getIOMetricGroup());
        mailbox =
                new Mailbox(
                        parameters.getMailboxExecutor(),
                        getContainingTask().getMailboxExecutorFactory(),
                        taskMetrics);
    }

    protected final Mailbox mailbox() {
        return mailbox;
    }

    protected final TaskMetrics taskMetrics() {
        return taskMetrics;
    }

    protected final int subtask() {
        return getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
    }

    protected final int parallelism() {
        return getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
    }

    protected final SerializerConfig serializers() {
        return getExecutionConfig().getSerializerConfig();
    }

    protected final int maxParallelism() {
        return getRuntimeContext().getTaskInfo().getMaxNumberOfParallelSubtasks();
    }

    /**
     * Flink restores a task's max parallelism only if the task has state. Without this token, keys
     * might go to other subtasks of it than of the Rank.
     */
    protected final void keepMaxParallelism(StateInitializationContext context) throws Exception {
        context.getOperatorStateStore()
                .getListState(new ListStateDescriptor<>("token", BooleanSerializer.INSTANCE))
                .update(List.of(true));
    }

    /** Returns a serializer of this operator's own: a type may hand out a shared one. */
    protected final <T> TypeSerializer<T> serializerOf(TypeInformation<T> type) {
        return type.createSerializer(serializers()).duplicate();
    }

    protected final Configuration jobOptions() {
        return environment().getJobConfiguration();
    }

    private Environment environment() {
        return getContainingTask().getEnvironment();
    }

    /** Returns the job's options on top of the cluster's. */
    protected final Configuration options() {
        return Nodes.options(environment().getTaskManagerInfo().getConfiguration(), jobOptions());
    }

    protected final Node node() throws IOException {
        if (node == null) {
            TaskManagerRuntimeInfo taskManager = environment().getTaskManagerInfo();
            node =
                    own(
                            Nodes.acquire(
                                    getMetricGroup(),
                                    taskManager.getConfiguration(),
                                    jobOptions(),
                                    taskManager.getTaskManagerExternalAddress()));
        }
        return node;
    }

    protected final RecordStore newStore() {
        return own(new RecordStore(environment().getIOManager().getSpillingDirectories()));
    }

    /**
     * Refuses a cluster whose own configuration, unseen by the client, forbids the direct route.
     */
    protected final void requireDirectRoute() {
        checkState(
                options().get(CollectiveOptions.ROUTE) != CollectiveOptions.RouteMode.SHUFFLE,
                "%s was built for the direct route. Set collectives.route to shuffle in the job's"
                        + " own configuration, before you build it.",
                getOperatorName());
    }

    /** Closes the resource with this operator, before those that it took earlier. */
    protected final <R extends AutoCloseable> R own(R resource) {
        resources.push(resource);
        return resource;
    }

    /** Returns a receiver whose lost channel fails the task, with a message that starts so. */
    protected final <M> MessageChannel.Receiver<M> failingIfLost(
            String lost, BiConsumer<MessageChannel<M>, M> handler) {
        return new MessageChannel.Receiver<>() {
            @Override
            public void onMessage(MessageChannel<M> channel, M message) {
                handler.accept(channel, message);
            }

            @Override
            public void onClosed(MessageChannel<M> channel, @Nullable IOException failure) {
                if (failure != null) {
                    fail(new CollectiveException(lost + ": " + failure.getMessage(), failure));
                }
            }
        };
    }

    /** Fails the task. Any thread may call this. */
    protected final void fail(CollectiveException cause) {
        mailbox.post(
                () -> {
                    throw cause;
                });
    }

    /** Tells what kind of snapshot begins, which Flink's other hooks do not. */
    protected void onSnapshot(long checkpointId, boolean savepoint, boolean stopsJob) {}

    @Override
    public OperatorSnapshotFutures snapshotState(
            long checkpointId,
            long timestamp,
            CheckpointOptions options,
            CheckpointStreamFactory factory)
            throws Exception {
        SnapshotType type = options.getCheckpointType();
        onSnapshot(
                checkpointId,
                type.isSavepoint(),
                type instanceof SavepointType savepoint && savepoint.isSynchronous());
        return super.snapshotState(checkpointId, timestamp, options, factory);
    }

    /** Sends what was emitted now. A buffer timeout of 0 would also send each mark on its own. */
    protected final void flush() {
        for (ResultPartitionWriter writer : environment().getAllWriters()) {
            writer.flushAll();
        }
    }

    /**
     * Flink's finalizers keep a closed operator reachable through one more full collection, so a
     * subclass must also drop whatever refers to records.
     */
    @Override
    public void close() throws Exception {
        try {
            IOUtils.closeAll(resources);
        } finally {
            resources.clear();
            super.close();
        }
    }
}
