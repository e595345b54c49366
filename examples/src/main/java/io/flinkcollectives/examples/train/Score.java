package io.flinkcollectives.examples.train;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;

/** The sums of log-loss and of right answers over some rows. */
public record Score(long rows, double losses, long hits) {
    static final Score NONE = new Score(0, 0, 0);

    /** A product of factors up to 2 is logged long before it overflows. */
    private static final double LARGE = 1e200;

    /** Scores rows by their margins, and replaces each margin by the loss's derivative there. */
    static Score of(double[] margins, double[] labels, Classes classes) {
        // A logarithm costs as much as a short row, so many rows share one.
        double product = 1;
        double losses = 0;
        long hits = 0;
        for (int row = 0; row < labels.length; row++) {
            double margin = margins[row];
            boolean positive = classes.isPositive(labels[row]);
            boolean hit = (margin > 0) == positive;
            double odds = Math.exp(-Math.abs(margin));
            margins[row] = (positive ? -1 : 1) * (hit ? odds : 1) / (1 + odds);
            losses += hit ? 0 : Math.abs(margin);
            hits += hit ? 1 : 0;
            product *= 1 + odds;
            if (product > LARGE) {
                losses += Math.log(product);
                product = 1;
            }
        }
        return new Score(labels.length, losses + Math.log(product), hits);
    }

    Score plus(Score other) {
        return new Score(rows + other.rows, losses + other.losses, hits + other.hits);
    }

    Score overAll(Communicator group) {
        double[] sums = {(double) rows, losses, (double) hits};
        group.allReduce(Buffer.of(sums), Buffer.of(sums), Ops.sum());
        return new Score((long) sums[0], sums[1], (long) sums[2]);
    }

    public double loss() {
        return losses / (double) rows;
    }

    public double accuracy() {
        return (double) hits / (double) rows;
    }
}
