package io.flinkcollectives.streaming.internal.task;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;

/**
 * Tells whether a task's edges take more. While one does not, the task reads no aligned barrier.
 */
public final class OutputRoom {
    /** A fast consumer frees a buffer within this time. */
    private static final long PATIENCE_MILLIS = 5;

    private final ResultPartitionWriter[] edges;
    private final TaskMetrics metrics;

    public OutputRoom(Environment task, TaskMetrics metrics) {
        this.edges = task.getAllWriters();
        this.metrics = metrics;
    }

    /** Waits a moment for room on every edge, and tells whether it came. */
    public boolean comesSoon() throws InterruptedException, ExecutionException {
        return comesWithin(PATIENCE_MILLIS);
    }

    public void await() throws InterruptedException, ExecutionException {
        comesWithin(Long.MAX_VALUE);
    }

    private boolean comesWithin(long millis) throws InterruptedException, ExecutionException {
        for (ResultPartitionWriter edge : edges) {
            if (!edge.isAvailable()) {
                metrics.setBackPressured(false, true);
                try {
                    edge.getAvailableFuture().get(millis, TimeUnit.MILLISECONDS);
                } catch (TimeoutException e) {
                    return false;
                } finally {
                    metrics.setBackPressured(false, false);
                }
            }
        }
        return true;
    }
}
