package io.flinkcollectives.examples.train;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.examples.support.Entries;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.types.Either;
import org.apache.flink.util.Collector;

/**
 * Minimises the {@link Objective} by L-BFGS, whose vectors are sharded among the ranks. It emits a
 * result, and the model's weights if they are wanted.
 */
public final class LogisticRegression
        implements IterationFunction<
                Rows, LogisticRegression.State, Either<LogisticRegression.Result, Entries>> {
    private static final long serialVersionUID = 2L;

    /**
     * The loop's state.
     *
     * @param first where its shards start, so that two ranks' states are never equal by chance
     * @param curve the objective at the start and after each step
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record State(int first, Lbfgs minimiser, double[] curve) {}

    /** What rank 0 emits at the end. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Result(
            long rows,
            double objective,
            double accuracy,
            boolean converged,
            double[] curve,
            Score test,
            Classes classes,
            double intercept) {}

    private final double l2;
    private final double tolerance;
    private final int delayMillis;
    private final boolean emitsWeights;

    @SuppressWarnings("NullAway.Init")
    private transient Objective objective;

    public LogisticRegression(double l2, double tolerance, int delayMillis, boolean emitsWeights) {
        this.l2 = l2;
        this.tolerance = tolerance;
        this.delayMillis = delayMillis;
        this.emitsWeights = emitsWeights;
    }

    @Override
    public void prepare(Iterable<Rows> records, RoundContext context) {
        objective = new Objective(records, l2, context.communicator());
    }

    @Override
    public State initialize(Iterable<Rows> records, RoundContext context) {
        Point origin = objective.at(objective.shards().newShard(), records, context.communicator());
        return state(Lbfgs.startAt(origin), new double[] {origin.objective()});
    }

    @Override
    public State step(State state, Iterable<Rows> records, RoundContext context)
            throws InterruptedException {
        Communicator group = context.communicator();
        Lbfgs minimiser =
                state.minimiser()
                        .step(weights -> objective.at(weights, records, group), objective.shards());
        int step = state.curve().length;
        double[] curve = Arrays.copyOf(state.curve(), step + 1);
        curve[step] = minimiser.point().objective();
        if (group.rank() == 0) {
            Example.print(
                    "step %4d  objective %.9f  gradient %.1e",
                    step, curve[step], minimiser.point().largestDerivative());
        }
        Thread.sleep(delayMillis);
        return state(minimiser, curve);
    }

    @Override
    public State rescale(List<State> old, Iterable<Rows> records, RoundContext context) {
        Communicator group = context.communicator();
        double[] curve =
                group.values(PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO)
                        .broadcast(old.isEmpty() ? null : old.get(0).curve(), 0);
        List<Lbfgs> minimisers = old.stream().map(State::minimiser).toList();
        return state(Lbfgs.rescale(minimisers, objective.shards(), group), requireNonNull(curve));
    }

    private State state(Lbfgs minimiser, double[] curve) {
        return new State(objective.shards().first(), minimiser, curve);
    }

    @Override
    public boolean isConverged(State state) {
        return state.minimiser().stalled()
                || state.minimiser().point().largestDerivative() <= tolerance;
    }

    @Override
    public void finish(
            State state,
            Iterable<Rows> records,
            RoundContext context,
            Collector<Either<Result, Entries>> out) {
        Point best = state.minimiser().point();
        Classifier model = objective.model(best.weights());
        Score test = Score.NONE;
        for (Rows rows : Objective.only(records, true)) {
            test = test.plus(model.score(rows));
        }
        test = test.overAll(context.communicator());
        if (context.communicator().rank() == 0) {
            out.collect(
                    Either.Left(
                            new Result(
                                    objective.rows(),
                                    best.objective(),
                                    best.accuracy(),
                                    isConverged(state),
                                    state.curve(),
                                    test,
                                    model.classes(),
                                    model.intercept())));
            if (emitsWeights) {
                model.cut(piece -> out.collect(Either.Right(piece)));
            }
        }
    }
}
