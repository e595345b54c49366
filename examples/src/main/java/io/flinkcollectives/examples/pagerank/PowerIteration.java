package io.flinkcollectives.examples.pagerank;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.examples.support.Entries;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.types.Either;
import org.apache.flink.util.Collector;

/**
 * PageRank's loop. The graph is packed in {@link #prepare}, so the state is only this rank's shard
 * of the scores, in the order of the ids. It emits a result, and all scores if they are wanted.
 */
public final class PowerIteration
        implements IterationFunction<
                byte[], PowerIteration.State, Either<PowerIteration.Result, Entries>> {
    private static final long serialVersionUID = 1L;

    private static final Comparator<Vertex> BEST_FIRST =
            Comparator.comparingDouble(Vertex::score).reversed().thenComparingLong(Vertex::id);

    /**
     * The loop's state.
     *
     * @param first where its shard starts, so that two ranks' states are never equal by chance
     * @param change the sum over all vertices of how far the last step moved their scores
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record State(int first, double[] scores, double change) {}

    /** A vertex and its score. All scores add up to 1. */
    public record Vertex(long id, double score) {}

    /** What rank 0 emits at the end. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Result(long vertices, long edges, int steps, boolean converged, Vertex[] best) {}

    private final double damping;
    private final double tolerance;
    private final int top;
    private final boolean emitsScores;

    @SuppressWarnings("NullAway.Init")
    private transient ShardedGraph graph;

    public PowerIteration(double damping, double tolerance, int top, boolean emitsScores) {
        this.damping = damping;
        this.tolerance = tolerance;
        this.top = top;
        this.emitsScores = emitsScores;
    }

    @Override
    public void prepare(Iterable<byte[]> edges, RoundContext context) {
        graph = new ShardedGraph(edges, context.communicator());
    }

    @Override
    public State initialize(Iterable<byte[]> edges, RoundContext context) {
        double[] scores = graph.shards().newShard();
        Arrays.fill(scores, 1.0 / graph.shards().length());
        return new State(graph.shards().first(), scores, Double.POSITIVE_INFINITY);
    }

    @Override
    public State step(State state, Iterable<byte[]> edges, RoundContext context) {
        Communicator group = context.communicator();
        double[] scores = state.scores();
        // A vertex without edges gives its score to all.
        double dangling = group.allReduce(graph.dangling(scores), Ops.sum());
        double everywhere = (1 - damping + damping * dangling) / graph.shards().length();
        double[] received = graph.spread(scores);
        double change = 0;
        for (int v = 0; v < scores.length; v++) {
            double score = everywhere + damping * received[v];
            change += Math.abs(score - scores[v]);
            scores[v] = score;
        }
        change = group.allReduce(change, Ops.sum());
        if (group.rank() == 0) {
            Example.print("step %4d  change %.1e", context.step() + 1, change);
        }
        return new State(state.first(), scores, change);
    }

    @Override
    public State rescale(List<State> old, Iterable<byte[]> edges, RoundContext context) {
        double change = old.isEmpty() ? 0 : old.get(0).change();
        return new State(
                graph.shards().first(),
                graph.shards().recut(old.stream().map(State::scores)),
                context.communicator().allReduce(change, Ops.max()));
    }

    @Override
    public boolean isConverged(State state) {
        return state.change() <= tolerance;
    }

    @Override
    public void finish(
            State state,
            Iterable<byte[]> edges,
            RoundContext context,
            Collector<Either<Result, Entries>> out) {
        Vertex[] best =
                context.communicator()
                        .values(TypeInformation.of(Vertex[].class))
                        .reduce(
                                best(state.scores()),
                                (left, right) ->
                                        Stream.concat(Stream.of(left), Stream.of(right))
                                                .sorted(BEST_FIRST)
                                                .limit(top)
                                                .toArray(Vertex[]::new),
                                0);
        if (best != null) {
            out.collect(
                    Either.Left(
                            new Result(
                                    graph.shards().length(),
                                    graph.edges(),
                                    context.step(),
                                    isConverged(state),
                                    best)));
        }
        if (emitsScores) {
            Entries.cut(graph.ids(), state.scores(), some -> out.collect(Either.Right(some)));
        }
    }

    private Vertex[] best(double[] scores) {
        PriorityQueue<Vertex> worstFirst = new PriorityQueue<>(BEST_FIRST.reversed());
        for (int v = 0; v < scores.length; v++) {
            if (worstFirst.size() < top || scores[v] > worstFirst.element().score()) {
                worstFirst.add(new Vertex(graph.ids()[v], scores[v]));
                if (worstFirst.size() > top) {
                    worstFirst.remove();
                }
            }
        }
        return worstFirst.stream().sorted(BEST_FIRST).toArray(Vertex[]::new);
    }
}
