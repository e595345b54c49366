package io.flinkcollectives.examples.train;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.examples.support.ExampleException;
import io.flinkcollectives.streaming.RoundContext;
import java.util.Arrays;

/**
 * How to standardise each feature: {@code z = (x - shift) * scale - offset}, with a scale of 0 for
 * a constant feature.
 *
 * <p>Rows stay sparse, because the offset is the same for every row and moves into the intercept.
 * Only a feature that all rows set is centred by its shift instead; that keeps the digits of a
 * value such as a timestamp.
 */
@SuppressWarnings("ArrayRecordComponent")
public record Scaling(long rows, double[] shift, double[] scale, double[] offset) {
    /** Measures all ranks' samples, and returns the same on every rank. */
    static Scaling measure(Iterable<Sample> samples, RoundContext context) {
        Communicator group = context.communicator();
        long rows = group.allReduce(context.recordCount(), Ops.sum());
        Example.check(rows > 0, "the input has no rows");
        int lastIndex = -1;
        for (Sample sample : samples) {
            if (sample.indices().length > 0) {
                lastIndex = Math.max(lastIndex, sample.indices()[sample.indices().length - 1]);
            }
        }
        int features = group.allReduce(lastIndex, Ops.max()) + 1;

        double[] count = new double[features];
        double[] mean = new double[features];
        double[] min = new double[features];
        double[] max = new double[features];
        Arrays.fill(min, Double.POSITIVE_INFINITY);
        Arrays.fill(max, Double.NEGATIVE_INFINITY);
        forEachEntry(
                samples,
                (j, x) -> {
                    count[j]++;
                    mean[j] += x / rows;
                    min[j] = Math.min(min[j], x);
                    max[j] = Math.max(max[j], x);
                });
        allReduce(group, count, Ops.sum());
        allReduce(group, mean, Ops.sum());
        allReduce(group, min, Ops.min());
        allReduce(group, max, Ops.max());

        // Deviations are squared in units of the range, where they neither overflow nor vanish.
        double[] range = new double[features];
        Arrays.setAll(
                range,
                j ->
                        count[j] == rows
                                ? max[j] - min[j]
                                : Math.max(max[j], 0) - Math.min(min[j], 0));
        double[] squares = new double[features];
        forEachEntry(samples, (j, x) -> squares[j] += square((x - mean[j]) / range[j]));
        allReduce(group, squares, Ops.sum());

        Scaling scaling =
                new Scaling(rows, new double[features], new double[features], new double[features]);
        for (int j = 0; j < features; j++) {
            if (range[j] > 0) {
                double unset = (rows - count[j]) * square(mean[j] / range[j]);
                scaling.scale[j] = 1 / (range[j] * Math.sqrt((squares[j] + unset) / rows));
                if (!Double.isFinite(scaling.scale[j])) {
                    throw new ExampleException(
                            "feature " + j + " is too large or too small to standardise");
                }
                scaling.shift[j] = count[j] == rows ? mean[j] : 0;
                scaling.offset[j] = (mean[j] - scaling.shift[j]) * scaling.scale[j];
            }
        }
        return scaling;
    }

    int features() {
        return scale.length;
    }

    private static void allReduce(Communicator group, double[] values, Op<double[]> op) {
        group.allReduce(Buffer.of(values), Buffer.of(values), op);
    }

    private static double square(double x) {
        return x * x;
    }

    private static void forEachEntry(Iterable<Sample> samples, EntryConsumer consumer) {
        for (Sample sample : samples) {
            for (int i = 0; i < sample.indices().length; i++) {
                consumer.accept(sample.indices()[i], sample.values()[i]);
            }
        }
    }

    private interface EntryConsumer {
        void accept(int feature, double value);
    }
}
