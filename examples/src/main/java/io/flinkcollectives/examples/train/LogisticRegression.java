package io.flinkcollectives.examples.train;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.Arrays;
import org.apache.flink.util.Collector;

/**
 * Minimises mean log-loss + l2/2·|w|² over standardised features, with an unpenalised intercept.
 *
 * <p>All that a step needs is in the {@link State}, which is equal on all ranks. So the loop goes
 * on from its last checkpoint after a failure, and at another parallelism too.
 */
public final class LogisticRegression
        implements IterationFunction<Sample, LogisticRegression.State, LogisticRegression.Result> {
    private static final long serialVersionUID = 1L;

    /** The loop's state, with the objective at the start and after each step. */
    @SuppressWarnings("ArrayRecordComponent")
    public record State(Scaling scaling, Lbfgs minimiser, double[] curve) {}

    /** What rank 0 emits at the end. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Result(
            long rows, double objective, double accuracy, boolean converged, double[] curve) {}

    private final double l2;
    private final double tolerance;
    private final int delayMillis;

    public LogisticRegression(double l2, double tolerance, int delayMillis) {
        this.l2 = l2;
        this.tolerance = tolerance;
        this.delayMillis = delayMillis;
    }

    @Override
    public State initialize(Iterable<Sample> samples, RoundContext context) {
        Scaling scaling = Scaling.measure(samples, context);
        Point origin =
                evaluate(
                        new double[scaling.features() + 1],
                        scaling,
                        samples,
                        context.communicator());
        return new State(scaling, Lbfgs.startAt(origin), new double[] {origin.objective()});
    }

    @Override
    public State step(State state, Iterable<Sample> samples, RoundContext context)
            throws InterruptedException {
        Communicator group = context.communicator();
        Lbfgs minimiser =
                state.minimiser()
                        .step(weights -> evaluate(weights, state.scaling(), samples, group));
        int step = state.curve().length;
        double[] curve = Arrays.copyOf(state.curve(), step + 1);
        curve[step] = minimiser.point().objective();
        if (group.rank() == 0) {
            Example.print(
                    "step %4d  objective %.9f  gradient %.1e",
                    step, curve[step], minimiser.largestDerivative());
        }
        Thread.sleep(delayMillis);
        return new State(state.scaling(), minimiser, curve);
    }

    @Override
    public boolean isConverged(State state) {
        return state.minimiser().stalled() || state.minimiser().largestDerivative() <= tolerance;
    }

    @Override
    public void finish(
            State state, Iterable<Sample> samples, RoundContext context, Collector<Result> out) {
        if (context.communicator().rank() == 0) {
            Point best = state.minimiser().point();
            out.collect(
                    new Result(
                            state.scaling().rows(),
                            best.objective(),
                            best.accuracy(),
                            isConverged(state),
                            state.curve()));
        }
    }

    /** Makes one pass over this rank's non-zeros, and one all-reduce. */
    private Point evaluate(
            double[] weights, Scaling scaling, Iterable<Sample> samples, Communicator group) {
        int features = scaling.features();
        double[] shift = scaling.shift();
        double[] rawWeights = new double[features];
        double rawIntercept = weights[features];
        for (int j = 0; j < features; j++) {
            rawWeights[j] = weights[j] * scaling.scale()[j];
            rawIntercept -= weights[j] * scaling.offset()[j];
        }

        // The gradient travels with three more sums: of the errors, the losses and the hits.
        int errors = features;
        int losses = features + 1;
        int hits = features + 2;
        double[] sums = new double[features + 3];
        for (Sample sample : samples) {
            int[] indices = sample.indices();
            double[] values = sample.values();
            double margin = rawIntercept;
            for (int i = 0; i < indices.length; i++) {
                margin += rawWeights[indices[i]] * (values[i] - shift[indices[i]]);
            }
            boolean hit = (margin > 0) == sample.positive();
            double odds = Math.exp(-Math.abs(margin));
            double error = (sample.positive() ? -1 : 1) * (hit ? odds : 1) / (1 + odds);
            for (int i = 0; i < indices.length; i++) {
                sums[indices[i]] += error * (values[i] - shift[indices[i]]);
            }
            sums[errors] += error;
            sums[losses] += Math.log1p(odds) + (hit ? 0 : Math.abs(margin));
            sums[hits] += hit ? 1 : 0;
        }
        group.allReduce(Buffer.of(sums), Buffer.of(sums), Ops.sum());

        double rows = (double) scaling.rows();
        double objective = sums[losses] / rows;
        double[] gradient = new double[features + 1];
        for (int j = 0; j < features; j++) {
            gradient[j] =
                    (sums[j] * scaling.scale()[j] - sums[errors] * scaling.offset()[j]) / rows
                            + l2 * weights[j];
            objective += l2 / 2 * weights[j] * weights[j];
        }
        gradient[features] = sums[errors] / rows;
        return new Point(weights, gradient, objective, sums[hits] / rows);
    }
}
