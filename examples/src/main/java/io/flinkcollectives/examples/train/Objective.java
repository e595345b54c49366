package io.flinkcollectives.examples.train;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.examples.support.Shards;
import java.util.Arrays;
import java.util.stream.StreamSupport;

/**
 * Mean log-loss + l2/2·|w|² over all ranks' standardised rows, with an unpenalised intercept. All
 * of it follows from the rows, so none of it is checkpointed.
 */
final class Objective {
    private final double l2;
    private final Classes classes;
    private final long rows;
    private final Shards shards;
    private final Scaling scaling;

    /** The only two vectors that a rank holds whole. */
    private final double[] rawWeights;

    private final double[] sums;

    Objective(Iterable<Rows> records, double l2, Communicator group) {
        this.l2 = l2;
        Iterable<Rows> training = only(records, false);
        classes = Classes.of(training, group);
        long ownRows = 0;

        int width = 0;
        for (Rows some : records) {
            if (some.heldOut()) {
                classes.checkKnown(some);
            } else {
                ownRows += some.size();
                width = Math.max(width, some.width());
            }
        }
        rows = group.allReduce(ownRows, Ops.sum());
        shards = Shards.even(group.allReduce(width, Ops.max()) + 1, group);
        scaling = Scaling.measure(training, rows, shards, group);
        rawWeights = new double[shards.length()];
        sums = new double[shards.length()];
    }

    static Iterable<Rows> only(Iterable<Rows> records, boolean heldOut) {
        return () ->
                StreamSupport.stream(records.spliterator(), false)
                        .filter(rows -> rows.heldOut() == heldOut)
                        .iterator();
    }

    long rows() {
        return rows;
    }

    Shards shards() {
        return shards;
    }

    /** Gathers the weights, makes one pass over this rank's rows, and scatters the gradient. */
    Point at(double[] weights, Iterable<Rows> records, Communicator group) {
        double intercept = unscale(weights);
        double[] shift = scaling.shift();
        Arrays.fill(sums, 0);
        Score own = Score.NONE;
        for (Rows some : only(records, false)) {
            own = own.plus(pass(shift == null ? some : some.minus(shift), intercept));
        }
        Score score = own.overAll(group);
        int last = sums.length - 1;
        double errors = group.allReduce(sums[last], Ops.sum());
        double[] gradient = shards.reduceScatter(sums);

        double squares = 0;
        double largest = 0;
        for (int i = 0; i < gradient.length; i++) {
            double penalised = shards.first() + i == last ? 0 : weights[i];
            gradient[i] =
                    (gradient[i] * scaling.scale()[i] - errors * scaling.offset()[i]) / rows
                            + l2 * penalised;
            squares += penalised * penalised;
            largest = Math.max(largest, Math.abs(gradient[i]));
        }
        return new Point(
                weights,
                gradient,
                score.loss() + l2 / 2 * group.allReduce(squares, Ops.sum()),
                score.accuracy(),
                group.allReduce(largest, Ops.max()));
    }

    /** Adds the rows' gradient to the sums, whose last entry is that of the intercept. */
    private Score pass(Rows some, double intercept) {
        double[] margins = new double[some.size()];
        for (int row = 0; row < margins.length; row++) {
            margins[row] = intercept + some.dot(row, rawWeights);
        }
        Score score = Score.of(margins, some.labels(), classes);
        double errors = 0;
        for (int row = 0; row < margins.length; row++) {
            some.addTo(sums, row, margins[row]);
            errors += margins[row];
        }
        sums[sums.length - 1] += errors;
        return score;
    }

    /** Gathers the weights of shifted but unscaled features, and returns their intercept. */
    private double unscale(double[] weights) {
        double[] raw = shards.newShard();
        Arrays.setAll(raw, i -> weights[i] * scaling.scale()[i]);
        shards.allGather(raw, rawWeights);
        return -shards.dot(weights, scaling.offset());
    }

    Classifier model(double[] weights) {
        double intercept = unscale(weights);
        double[] shift = scaling.shift();
        for (int j = 0; shift != null && j < shift.length; j++) {
            intercept -= rawWeights[j] * shift[j];
        }
        return new Classifier(classes, intercept, rawWeights.clone());
    }
}
