package io.flinkcollectives.it.support;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.functions.RichFilterFunction;
import org.apache.flink.runtime.metrics.groups.InternalOperatorMetricGroup;
import org.apache.flink.runtime.metrics.groups.TaskIOMetricGroup;
import org.apache.flink.streaming.api.datastream.DataStream;

/** Shows a test the metrics from which Flink's web UI describes the tasks of one chain. */
public final class TaskWatch {
    private final Shared<Map<Integer, TaskIOMetricGroup>> bySubtask =
            new Shared<>(new ConcurrentHashMap<>());

    /** Watches the chain that takes this stream. */
    public <T> DataStream<T> on(DataStream<T> stream) {
        return stream.filter(new Register<>(bySubtask));
    }

    /** Returns the metrics of a subtask that has started. */
    public TaskIOMetricGroup metrics(int subtask) {
        return bySubtask.get().get(subtask);
    }

    public long backPressuredMillis(int subtask) {
        return metrics(subtask).getAccumulatedBackPressuredTimeMs();
    }

    public boolean isBackPressured(int subtask) {
        return metrics(subtask).getSoftBackPressuredTimePerSecond().isMeasuring()
                || metrics(subtask).getHardBackPressuredTimePerSecond().isMeasuring();
    }

    public boolean isIdle(int subtask) {
        return metrics(subtask).getIdleTimeMsPerSecond().isMeasuring();
    }

    private static final class Register<T> extends RichFilterFunction<T> {
        private static final long serialVersionUID = 1L;

        private final Shared<Map<Integer, TaskIOMetricGroup>> bySubtask;

        Register(Shared<Map<Integer, TaskIOMetricGroup>> bySubtask) {
            this.bySubtask = bySubtask;
        }

        @Override
        public void open(OpenContext context) {
            bySubtask
                    .get()
                    .put(
                            getRuntimeContext().getTaskInfo().getIndexOfThisSubtask(),
                            ((InternalOperatorMetricGroup) getRuntimeContext().getMetricGroup())
                                    .getTaskIOMetricGroup());
        }

        @Override
        public boolean filter(T record) {
            return true;
        }
    }
}
