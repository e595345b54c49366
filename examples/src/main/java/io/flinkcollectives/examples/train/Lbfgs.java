package io.flinkcollectives.examples.train;

import java.util.Arrays;
import java.util.function.Function;

/**
 * The L-BFGS minimiser between two steps. It knows nothing of ranks: they all see the same
 * gradients, bit for bit, and so they all take the same steps.
 *
 * @param moves the last changes of the weights, oldest first
 * @param turns the changes of the gradient over those moves
 * @param stalled whether rounding has hidden any further descent
 */
@SuppressWarnings("ArrayRecordComponent")
public record Lbfgs(Point point, double[][] moves, double[][] turns, boolean stalled) {
    private static final int MEMORY = 10;
    private static final int MAX_HALVINGS = 30;
    private static final double SUFFICIENT_DECREASE = 1e-4;

    static Lbfgs startAt(Point point) {
        return new Lbfgs(point, new double[0][], new double[0][], false);
    }

    /** Takes a step, which it halves until the objective falls by enough. */
    Lbfgs step(Function<double[], Point> evaluate) {
        double[] uphill = inverseHessianTimesGradient();
        double slope = dot(uphill, point.gradient());
        double length = 1;
        for (int halvings = 0; halvings < MAX_HALVINGS; halvings++, length /= 2) {
            Point next = evaluate.apply(add(point.weights().clone(), -length, uphill));
            if (next.objective() < point.objective() - SUFFICIENT_DECREASE * length * slope) {
                return moveTo(next);
            }
        }
        return new Lbfgs(point, moves, turns, true);
    }

    double largestDerivative() {
        return Arrays.stream(point.gradient()).map(Math::abs).max().orElseThrow();
    }

    private Lbfgs moveTo(Point next) {
        double[] move = add(next.weights().clone(), -1, point.weights());
        double[] turn = add(next.gradient().clone(), -1, point.gradient());
        return dot(move, turn) > 0
                ? new Lbfgs(next, remember(moves, move), remember(turns, turn), false)
                : startAt(next);
    }

    /** The two-loop recursion. */
    private double[] inverseHessianTimesGradient() {
        double[] result = point.gradient().clone();
        double[] curvatures = new double[moves.length];
        double[] shares = new double[moves.length];
        int last = moves.length - 1;
        for (int i = last; i >= 0; i--) {
            curvatures[i] = dot(moves[i], turns[i]);
            shares[i] = dot(moves[i], result) / curvatures[i];
            add(result, -shares[i], turns[i]);
        }
        double scale = last < 0 ? 1 : curvatures[last] / dot(turns[last], turns[last]);
        Arrays.setAll(result, j -> scale * result[j]);
        for (int i = 0; i <= last; i++) {
            add(result, shares[i] - dot(turns[i], result) / curvatures[i], moves[i]);
        }
        return result;
    }

    private static double[][] remember(double[][] history, double[] newest) {
        double[][] kept =
                Arrays.copyOfRange(history, history.length == MEMORY ? 1 : 0, history.length + 1);
        kept[kept.length - 1] = newest;
        return kept;
    }

    private static double[] add(double[] target, double factor, double[] vector) {
        for (int j = 0; j < target.length; j++) {
            target[j] += factor * vector[j];
        }
        return target;
    }

    private static double dot(double[] left, double[] right) {
        double sum = 0;
        for (int j = 0; j < left.length; j++) {
            sum += left[j] * right[j];
        }
        return sum;
    }
}
