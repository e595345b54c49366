package io.flinkcollectives.streaming.internal.graph;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.transformations.SideOutputTransformation;
import org.apache.flink.streaming.api.transformations.UnionTransformation;
import org.apache.flink.streaming.api.transformations.WithBoundedness;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/** A Rank's cues, with what else it needs from the job but has no edge to. */
final class RankInput extends Deferred<byte[]> implements WithBoundedness {
    final Transformation<?> intake;

    /** The other one of two connected groups. */
    @Nullable Transformation<?> otherRank;

    /** The operator that has this Rank's keyed state. */
    @Nullable Transformation<?> keyedState;

    private final StreamExecutionEnvironment environment;
    private final Runnable settle;
    private boolean entered;

    RankInput(
            StreamExecutionEnvironment environment,
            Transformation<byte[]> cues,
            Transformation<?> intake,
            Runnable settle) {
        super(cues, () -> cues);
        this.settle = settle;
        this.environment = environment;
        this.intake = intake;
    }

    /** Makes AUTOMATIC mean STREAMING. In BATCH, Flink's refusal would blame a source. */
    @Override
    public Boundedness getBoundedness() {
        return environment.getConfiguration().get(ExecutionOptions.RUNTIME_MODE)
                        == RuntimeExecutionMode.AUTOMATIC
                ? Boundedness.CONTINUOUS_UNBOUNDED
                : Boundedness.BOUNDED;
    }

    /**
     * Brings the other group and the keyed state into a job that has only what its sinks read, as a
     * Table's has. Flink translates the whole union, but takes a step's edges from the first
     * translation of it to end, which is the inner one.
     */
    @Override
    public Transformation<byte[]> getInput() {
        settle.run();
        List<Transformation<byte[]>> needed = new ArrayList<>(List.of(this));
        for (Transformation<?> operator : Arrays.asList(otherRank, keyedState)) {
            if (operator != null) {
                needed.add(
                        new SideOutputTransformation<>(
                                operator, new OutputTag<>("flink-collectives", getOutputType())));
            }
        }
        entered = needed.size() > 1 && !entered;
        return entered ? new UnionTransformation<>(needed) : super.getInput();
    }
}
