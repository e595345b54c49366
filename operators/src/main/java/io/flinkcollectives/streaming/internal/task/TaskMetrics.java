package io.flinkcollectives.streaming.internal.task;

import org.apache.flink.metrics.groups.OperatorIOMetricGroup;
import org.apache.flink.runtime.metrics.TimerGauge;
import org.apache.flink.runtime.metrics.groups.TaskIOMetricGroup;

/**
 * Tells Flink's own metrics what bypasses its edges. The web UI and the autoscaler read them, and
 * the clock of {@code withIdleness} stops only while a task is back-pressured.
 */
public final class TaskMetrics {
    private final TaskIOMetricGroup task;
    private final OperatorIOMetricGroup operator;

    TaskMetrics(TaskIOMetricGroup task, OperatorIOMetricGroup operator) {
        this.task = task;
        this.operator = operator;
    }

    /** Adds to what has left the task. A message that is no record counts as -1. */
    public void countOut(long records, long bytes) {
        operator.getNumRecordsOutCounter().inc(records);
        task.getNumRecordsOutCounter().inc(records);
        task.getNumBytesOutCounter().inc(bytes);
    }

    /** Adds to what has come in, for the head of a chain, whose record counter is its task's. */
    public void countIn(long records, long bytes) {
        operator.getNumRecordsInCounter().inc(records);
        task.getNumBytesInCounter().inc(bytes);
    }

    public void setIdle(boolean idle) {
        set(task.getIdleTimeMsPerSecond(), idle);
    }

    /** Flink calls back-pressure hard within a record, and soft between records. */
    void setBackPressured(boolean hard, boolean on) {
        set(
                hard
                        ? task.getHardBackPressuredTimePerSecond()
                        : task.getSoftBackPressuredTimePerSecond(),
                on);
    }

    private static void set(TimerGauge timer, boolean on) {
        if (on) {
            timer.markStart();
        } else {
            timer.markEnd();
        }
    }
}
