package io.flinkcollectives.streaming.internal.task;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.BooleanSupplier;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.runtime.taskmanager.TaskManagerRuntimeInfo;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.runtime.tasks.mailbox.TaskMailbox;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/** The base of our operators. It uses only what Flink 1.20 and 2.x have in common. */
public abstract class TaskOperator<IN, OUT> extends AbstractStreamOperator<OUT>
        implements OneInputStreamOperator<IN, OUT> {
    private static final long serialVersionUID = 1L;

    private final transient MailboxExecutor ownMail;
    private final transient MailboxExecutor urgentMail;
    private final transient Deque<AutoCloseable> resources = new ArrayDeque<>();
    private transient @Nullable Node node;

    protected TaskOperator(StreamOperatorParameters<OUT> parameters) {
        processingTimeService = parameters.getProcessingTimeService();
        setup(parameters.getContainingTask(), parameters.getStreamConfig(), parameters.getOutput());
        ownMail = parameters.getMailboxExecutor();
        // Runs while any operator of the chain yields, so one held Intake does not mute another.
        urgentMail =
                parameters
                        .getContainingTask()
                        .getMailboxExecutorFactory()
                        .createExecutor(TaskMailbox.MAX_PRIORITY);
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

    private Environment environment() {
        return getContainingTask().getEnvironment();
    }

    /** Returns the job's options on top of the cluster's. */
    protected final Configuration options() {
        return Nodes.options(
                environment().getTaskManagerInfo().getConfiguration(),
                environment().getJobConfiguration());
    }

    protected final Node node() throws IOException {
        if (node == null) {
            TaskManagerRuntimeInfo taskManager = environment().getTaskManagerInfo();
            node =
                    own(
                            Nodes.acquire(
                                    getMetricGroup(),
                                    taskManager.getConfiguration(),
                                    environment().getJobConfiguration(),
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

    /** Runs an action on the task's thread. Any thread may call this. */
    protected final void post(ThrowingRunnable<Exception> action) {
        try {
            urgentMail.execute(action, "collectives");
        } catch (RejectedExecutionException e) {
            LOG.debug("The task is ending and takes no more mail", e);
        }
    }

    /** Runs posted actions until the condition holds. */
    protected final void await(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            ownMail.yield();
        }
    }

    /** Sends what was emitted now. A buffer timeout of 0 would also send each mark on its own. */
    protected final void flush() {
        for (ResultPartitionWriter writer : environment().getAllWriters()) {
            writer.flushAll();
        }
    }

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
