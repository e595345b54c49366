package io.flinkcollectives.streaming.internal.task;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.apache.flink.runtime.execution.Environment;
import org.apache.flink.runtime.io.network.api.writer.ResultPartitionWriter;
import org.apache.flink.runtime.io.network.partition.ResultPartition;

/**
 * Tells a Rank whether what follows it takes more. Flink stops reading a task's input when its
 * buffers are full, and so would a held Intake in its chain. No barrier would then pass, since the
 * cues' edge is aligned. So the Rank stops running rounds before that, and goes on reading.
 */
public final class OutputRoom implements AutoCloseable {
    /** Flink allows a channel 10 buffers by default, and an edge 8 beside two for each channel. */
    private static final int QUEUED_BUFFERS = 4;

    private static final long POLL_NANOS = 50_000;
    private static final ThreadLocal<OutputRoom> OF_THIS_TASK = new ThreadLocal<>();

    private final ResultPartitionWriter[] edges;
    private final TaskMetrics metrics;
    private final Mailbox mailbox;
    private final List<BooleanSupplier> heldIntakes = new ArrayList<>();

    /** Call this on the task's thread, for the head of its chain. */
    public OutputRoom(Environment task, TaskMetrics metrics, Mailbox mailbox) {
        this.edges = task.getAllWriters();
        this.metrics = metrics;
        this.mailbox = mailbox;
        OF_THIS_TASK.set(this);
    }

    /** Has this task's Rank wait for the condition, and tells whether the task has one. */
    static boolean closeUntil(BooleanSupplier condition) {
        OutputRoom room = OF_THIS_TASK.get();
        if (room != null && !condition.getAsBoolean()) {
            room.heldIntakes.add(condition);
        }
        return room != null;
    }

    /** Waits for room at most so long, and tells whether it came. */
    public boolean comesWithin(long nanos) throws InterruptedException {
        if (isThere()) {
            return true;
        }
        metrics.setBackPressured(false, true);
        try {
            for (long start = System.nanoTime(), waited = 0;
                    waited < nanos;
                    waited = System.nanoTime() - start) {
                if (!mailbox.runOne()) {
                    LockSupport.parkNanos(POLL_NANOS + waited / 4);
                }
                if (Thread.interrupted()) {
                    throw new InterruptedException();
                }
                if (isThere()) {
                    return true;
                }
            }
            return false;
        } finally {
            metrics.setBackPressured(false, false);
        }
    }

    private boolean isThere() {
        heldIntakes.removeIf(BooleanSupplier::getAsBoolean);
        for (ResultPartitionWriter edge : edges) {
            if (!edge.isAvailable()
                    || (edge instanceof ResultPartition queues && isNearlyFull(queues))) {
                return false;
            }
        }
        return heldIntakes.isEmpty();
    }

    /** Each channel's last buffer is still being filled, and may stay. */
    private static boolean isNearlyFull(ResultPartition edge) {
        if (edge.getBufferPool().bestEffortGetNumOfUsedBuffers() <= QUEUED_BUFFERS) {
            return false;
        }
        int channels = edge.getNumberOfSubpartitions();
        int all = 0;
        for (int channel = 0; channel < channels; channel++) {
            int queued = Math.max(0, edge.getNumberOfQueuedBuffers(channel) - 1);
            all += queued;
            if (queued >= QUEUED_BUFFERS) {
                return true;
            }
        }
        return all >= QUEUED_BUFFERS + channels / 2;
    }

    @Override
    public void close() {
        heldIntakes.clear();
        OF_THIS_TASK.remove();
    }
}
