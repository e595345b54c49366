package io.flinkcollectives.streaming.internal.graph;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.connector.source.Boundedness;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.configuration.ExecutionOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.apache.flink.streaming.api.transformations.WithBoundedness;

/** Chooses the route, and refuses what it cannot do. */
public final class Routes {
    private Routes() {}

    /** Tells whether a ready-made operator takes the shuffle route. */
    public static boolean shuffles(Feed<?, ?> feed) {
        ReadableConfig options = feed.environment().getConfiguration();
        CollectiveOptions.RouteMode route = options.get(CollectiveOptions.ROUTE);
        if (feed.rule().type() != RoundRule.Type.END_OF_INPUT
                || route == CollectiveOptions.RouteMode.DIRECT) {
            return false;
        }
        return route == CollectiveOptions.RouteMode.SHUFFLE
                || switch (options.get(ExecutionOptions.RUNTIME_MODE)) {
                    case STREAMING -> false;
                    case BATCH -> true;
                    // An unbounded source makes it STREAMING. Else it may go either way, as more
                    // are added.
                    case AUTOMATIC -> isBounded(feed.input().getTransformation());
                };
    }

    public static boolean isBounded(Transformation<?> operator) {
        return operator.getTransitivePredecessors().stream()
                .noneMatch(
                        each ->
                                each instanceof WithBoundedness source
                                        && source.getBoundedness() != Boundedness.BOUNDED);
    }

    /**
     * Refuses the direct route where it cannot run. AUTOMATIC shows only in a {@code whole} job.
     */
    static void requireDirect(String name, Feed<?, ?> feed, boolean whole) {
        ReadableConfig options = feed.environment().getConfiguration();
        String limit =
                " The shuffle route runs only ready-made operators with Rounds.endOfInput().";
        RuntimeExecutionMode mode = options.get(ExecutionOptions.RUNTIME_MODE);
        if (mode == RuntimeExecutionMode.BATCH
                || (mode == RuntimeExecutionMode.AUTOMATIC
                        && whole
                        && feed.environment().getTransformations().stream()
                                .allMatch(Routes::isBounded))) {
            throw new IllegalArgumentException(
                    name
                            + " was built for the direct route and needs all its ranks at once, but"
                            + " the job runs in BATCH mode. Set execution.runtime-mode to"
                            + " STREAMING; or set BATCH before you build the operator, with"
                            + " collectives.route at auto."
                            + limit);
        }
        if (options.get(CollectiveOptions.ROUTE) == CollectiveOptions.RouteMode.SHUFFLE) {
            throw new IllegalArgumentException(
                    name
                            + " with "
                            + feed.rule().type()
                            + " rounds needs the direct route. Set collectives.route to auto."
                            + limit);
        }
    }
}
