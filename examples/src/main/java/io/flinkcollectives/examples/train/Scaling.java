package io.flinkcollectives.examples.train;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.examples.support.ExampleException;
import io.flinkcollectives.examples.support.Shards;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * How to standardise each feature: {@code z = (x - shift) * scale - offset}, with a scale of 0 for
 * a constant feature. The intercept is one more feature, whose z is 1.
 *
 * <p>Rows stay as they are, because the offset is the same for every row and moves into the
 * intercept. Only a feature that all rows set, far from 0, is centred by its shift instead; that
 * keeps the digits of a value such as a timestamp.
 *
 * @param shift that of all features, or null if none has one
 * @param scale this rank's shard, as is the offset
 */
@SuppressWarnings("ArrayRecordComponent")
record Scaling(double @Nullable [] shift, double[] scale, double[] offset) {
    /** In deviations. Up to here, an offset costs no more than two digits. */
    private static final double FAR = 100;

    static Scaling measure(Iterable<Rows> training, long rows, Shards shards, Communicator group) {
        int length = shards.length();
        double[] count = new double[length];
        double[] mean = new double[length];
        double[] min = new double[length];
        double[] max = new double[length];
        Arrays.fill(min, Double.POSITIVE_INFINITY);
        Arrays.fill(max, Double.NEGATIVE_INFINITY);
        for (Rows some : training) {
            summarise(some, 1.0 / (double) rows, count, mean, min, max);
        }
        group.allReduce(Buffer.of(count), Buffer.of(count), Ops.sum());
        group.allReduce(Buffer.of(mean), Buffer.of(mean), Ops.sum());
        group.allReduce(Buffer.of(min), Buffer.of(min), Ops.min());
        group.allReduce(Buffer.of(max), Buffer.of(max), Ops.max());

        // Deviations are squared in units of the range, where they neither overflow nor vanish.
        double[] range = max;
        Arrays.setAll(
                range,
                j ->
                        count[j] == rows
                                ? max[j] - min[j]
                                : Math.max(max[j], 0) - Math.min(min[j], 0));
        double[] ownSquares = min;
        Arrays.fill(ownSquares, 0);
        for (Rows some : training) {
            addSquares(some, mean, range, ownSquares);
        }
        double[] squares = shards.reduceScatter(ownSquares);

        double[] shift = shards.newShard();
        double[] scale = shards.newShard();
        double[] offset = shards.newShard();
        for (int i = 0, j = shards.first(); i < scale.length; i++, j++) {
            if (j == length - 1) {
                offset[i] = -1;
            } else if (range[j] > 0) {
                double unset = (rows - count[j]) * square(mean[j] / range[j]);
                scale[i] = 1 / (range[j] * Math.sqrt((squares[i] + unset) / rows));
                if (!Double.isFinite(scale[i]) || !Double.isFinite(range[j])) {
                    throw new ExampleException(
                            "feature " + j + " is too large or too small to standardise");
                }
                shift[i] = count[j] == rows && Math.abs(mean[j]) * scale[i] > FAR ? mean[j] : 0;
                offset[i] = (mean[j] - shift[i]) * scale[i];
            }
        }
        double[] allShifts = mean;
        shards.allGather(shift, allShifts);
        boolean shifts = Arrays.stream(allShifts).anyMatch(x -> x != 0);
        return new Scaling(shifts ? allShifts : null, scale, offset);
    }

    private static void summarise(
            Rows rows, double share, double[] count, double[] mean, double[] min, double[] max) {
        for (int row = 0; row < rows.size(); row++) {
            for (int i = rows.starts()[row]; i < rows.starts()[row + 1]; i++) {
                int j = rows.index(row, i);
                double x = rows.values()[i];
                count[j]++;
                mean[j] += x * share;
                if (x < min[j]) {
                    min[j] = x;
                }
                if (x > max[j]) {
                    max[j] = x;
                }
            }
        }
    }

    private static void addSquares(Rows rows, double[] mean, double[] range, double[] squares) {
        for (int row = 0; row < rows.size(); row++) {
            for (int i = rows.starts()[row]; i < rows.starts()[row + 1]; i++) {
                int j = rows.index(row, i);
                squares[j] += square((rows.values()[i] - mean[j]) / range[j]);
            }
        }
    }

    private static double square(double x) {
        return x * x;
    }
}
