package io.flinkcollectives.streaming.internal.task;

import java.util.concurrent.RejectedExecutionException;
import java.util.function.BooleanSupplier;
import org.apache.flink.api.common.operators.MailboxExecutor;
import org.apache.flink.streaming.runtime.tasks.mailbox.MailboxExecutorFactory;
import org.apache.flink.streaming.runtime.tasks.mailbox.TaskMailbox;
import org.apache.flink.util.function.ThrowingRunnable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs actions on a task's thread, and lets an operator wait there without muting the task. */
public final class Mailbox {
    private static final Logger LOG = LoggerFactory.getLogger(Mailbox.class);

    private final MailboxExecutor own;

    /** Runs while any operator of the chain yields, so one held Intake does not mute another. */
    private final MailboxExecutor urgent;

    /** Runs only between records, and yields to all mail, the checkpoints' included. */
    private final MailboxExecutor betweenRecords;

    private final TaskMetrics metrics;

    Mailbox(MailboxExecutor own, MailboxExecutorFactory task, TaskMetrics metrics) {
        this.own = own;
        this.urgent = task.createExecutor(TaskMailbox.MAX_PRIORITY);
        this.betweenRecords = task.createExecutor(TaskMailbox.MIN_PRIORITY);
        this.metrics = metrics;
    }

    /** Runs an action on the task's thread. Any thread may call this. */
    public void post(ThrowingRunnable<Exception> action) {
        post(urgent, action);
    }

    private static void post(MailboxExecutor executor, ThrowingRunnable<Exception> action) {
        try {
            executor.execute(action, "collectives");
        } catch (RejectedExecutionException e) {
            LOG.debug("The task is ending and takes no more mail", e);
        }
    }

    /** Runs posted actions until the condition holds. No checkpoint passes meanwhile. */
    public void await(BooleanSupplier condition) throws InterruptedException {
        while (!condition.getAsBoolean()) {
            own.yield();
        }
    }

    /** As {@link #await}, and shown as back-pressure. */
    public void awaitBackPressured(BooleanSupplier condition) throws InterruptedException {
        yieldUntil(condition, own, true);
    }

    /**
     * Returns at once, but the task takes no further input until the condition holds. As under
     * Flink's own back-pressure, it still starts checkpoints and passes unaligned barriers. A Rank
     * reads on, and runs no rounds instead.
     */
    public void pauseInputUntil(BooleanSupplier condition) {
        if (!OutputRoom.closeUntil(condition)) {
            post(betweenRecords, () -> yieldUntil(condition, betweenRecords, false));
        }
    }

    /** Runs a posted action, and tells whether there was one. */
    boolean runOne() {
        return own.tryYield();
    }

    private void yieldUntil(BooleanSupplier condition, MailboxExecutor executor, boolean hard)
            throws InterruptedException {
        while (!condition.getAsBoolean()) {
            metrics.setBackPressured(hard, true);
            try {
                executor.yield();
            } finally {
                metrics.setBackPressured(hard, false);
            }
        }
    }
}
