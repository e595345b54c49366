package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.pending.Preparation;
import java.util.HashSet;
import java.util.Set;
import org.apache.flink.configuration.JobManagerOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.configuration.SchedulerExecutionMode;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Names the state that would stop a job if its scheduler rescaled it, before that happens. */
public final class RescalingWarnings {
    /** For a job that only its user rescales. */
    public static final RescalingWarnings NONE = new RescalingWarnings(null);

    private static final Logger LOG = LoggerFactory.getLogger(RescalingWarnings.class);

    private final @Nullable String operator;
    private final Set<String> named = new HashSet<>();

    private RescalingWarnings(@Nullable String operator) {
        this.operator = operator;
    }

    public static RescalingWarnings of(
            String operator, ReadableConfig options, int maxParallelism) {
        boolean adaptive =
                options.get(JobManagerOptions.SCHEDULER) == JobManagerOptions.SchedulerType.Adaptive
                        || options.get(JobManagerOptions.SCHEDULER_MODE)
                                == SchedulerExecutionMode.REACTIVE;
        return adaptive && maxParallelism > 1 ? new RescalingWarnings(operator) : NONE;
    }

    public boolean mayRescale() {
        return operator != null;
    }

    /** Warns of input whose pending records cannot go to other ranks. */
    public void checkInput(
            @Nullable Partitioning<?> partitioning,
            Preparation<?, ?, ?> preparation,
            int onlySource) {
        if (partitioning == null || onlySource != Preparation.EVERY_SOURCE) {
            return;
        }
        if (partitioning.copies()) {
            warn("the pending records of a broadcast input", "Fix the group's parallelism.");
        } else if (preparation.recordFold() != null && !preparation.isReduction()) {
            warn("what preAggregate folds of keyed input", "Fold the records in the function.");
        }
    }

    public void rankState(String name) {
        if (mayRescale() && named.add(name)) {
            warn("the rankState [" + name + "]", "Call rankState(descriptor, merge).");
        }
    }

    public void loopState(Class<?> function) {
        warn(
                "the loop's state, which differs between its ranks,",
                "Override rescale in " + function.getName() + ".");
    }

    private void warn(String state, String remedy) {
        if (mayRescale()) {
            LOG.warn(
                    "The adaptive scheduler may rescale {}, but {} cannot be rescaled. The job"
                            + " would then fail until it has its old parallelism again. {}",
                    operator,
                    state,
                    remedy);
        }
    }
}
