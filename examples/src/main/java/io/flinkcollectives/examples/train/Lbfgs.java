package io.flinkcollectives.examples.train;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.examples.support.Shards;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/**
 * The L-BFGS minimiser between two steps. Each rank holds a shard of every vector. All see the same
 * products, bit for bit, and so all take the same steps.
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
    Lbfgs step(Function<double[], Point> evaluate, Shards shards) {
        double[] uphill = inverseHessianTimesGradient(shards);
        double slope = shards.dot(uphill, point.gradient());
        double length = 1;
        for (int halvings = 0; halvings < MAX_HALVINGS; halvings++, length /= 2) {
            Point next = evaluate.apply(add(point.weights().clone(), -length, uphill));
            if (next.objective() < point.objective() - SUFFICIENT_DECREASE * length * slope) {
                return moveTo(next, shards);
            }
        }
        return new Lbfgs(point, moves, turns, true);
    }

    /** Cuts all ranks' old shards anew. The first rank has one at least. */
    static Lbfgs rescale(List<Lbfgs> old, Shards shards, Communicator group) {
        Lbfgs any =
                requireNonNull(
                        group.values(TypeInformation.of(Lbfgs.class))
                                .broadcast(old.isEmpty() ? null : old.get(0).withoutVectors(), 0));
        Function<Function<Lbfgs, double[]>, double[]> recut =
                vector -> shards.recut(old.stream().map(vector));
        Arrays.setAll(any.moves, i -> recut.apply(part -> part.moves[i]));
        Arrays.setAll(any.turns, i -> recut.apply(part -> part.turns[i]));
        Point point =
                any.point.with(
                        recut.apply(part -> part.point.weights()),
                        recut.apply(part -> part.point.gradient()));
        return new Lbfgs(point, any.moves, any.turns, any.stalled);
    }

    private Lbfgs withoutVectors() {
        return new Lbfgs(
                point.with(new double[0], new double[0]),
                new double[moves.length][0],
                new double[turns.length][0],
                stalled);
    }

    private Lbfgs moveTo(Point next, Shards shards) {
        double[] move = add(next.weights().clone(), -1, point.weights());
        double[] turn = add(next.gradient().clone(), -1, point.gradient());
        return shards.dot(move, turn) > 0
                ? new Lbfgs(next, remember(moves, move), remember(turns, turn), false)
                : startAt(next);
    }

    /** The two-loop recursion. */
    private double[] inverseHessianTimesGradient(Shards shards) {
        double[] result = point.gradient().clone();
        double[] curvatures = new double[moves.length];
        double[] shares = new double[moves.length];
        int last = moves.length - 1;
        for (int i = last; i >= 0; i--) {
            curvatures[i] = shards.dot(moves[i], turns[i]);
            shares[i] = shards.dot(moves[i], result) / curvatures[i];
            add(result, -shares[i], turns[i]);
        }
        double scale = last < 0 ? 1 : curvatures[last] / shards.dot(turns[last], turns[last]);
        Arrays.setAll(result, j -> scale * result[j]);
        for (int i = 0; i <= last; i++) {
            add(result, shares[i] - shards.dot(turns[i], result) / curvatures[i], moves[i]);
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
}
