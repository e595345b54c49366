package io.flinkcollectives.streaming.internal.recipes;

import org.apache.flink.api.common.functions.AggregateFunction;

/**
 * Welford's update and Chan's merge, on distances from the first value. The shift keeps the digits
 * that a large common offset would take from the running mean.
 */
public abstract class MeanAndVariance<N extends Number, R>
        implements AggregateFunction<N, double[], R> {
    private static final long serialVersionUID = 1L;

    // The accumulator's layout, which checkpoints hold.
    private static final int COUNT = 0;
    private static final int SHIFT = 1;
    private static final int SHIFTED_MEAN = 2;
    private static final int SQUARED_DEVIATIONS = 3;

    private static final double EXACT_BELOW = 0x1p53;

    /** A double holds any long exactly once these bits are taken off. */
    private static final long LOW_BITS = (1 << 11) - 1;

    protected abstract R result(long count, double mean, double variance);

    @Override
    public double[] createAccumulator() {
        return new double[4];
    }

    @Override
    public double[] add(N number, double[] sums) {
        double rounded = number.doubleValue();
        if (sums[COUNT] == 0) {
            sums[SHIFT] = rounded;
        }
        double value =
                Math.abs(rounded) >= EXACT_BELOW && number instanceof Long whole
                        ? ((double) (whole & ~LOW_BITS) - sums[SHIFT]) + (double) (whole & LOW_BITS)
                        : rounded - sums[SHIFT];
        double deviation = value - sums[SHIFTED_MEAN];
        if (!Double.isFinite(deviation)) {
            double deviations = Double.isFinite(rounded) ? 0 : Double.NaN;
            return merge(sums, new double[] {1, rounded, 0, deviations});
        }
        // Unlike the deviation, the reciprocal need not wait for the last record's mean.
        sums[SHIFTED_MEAN] += deviation * (1 / ++sums[COUNT]);
        sums[SQUARED_DEVIATIONS] += deviation * (value - sums[SHIFTED_MEAN]);
        return sums;
    }

    @Override
    public double[] merge(double[] left, double[] right) {
        if (left[COUNT] == 0 || right[COUNT] == 0) {
            return left[COUNT] == 0 ? right : left;
        }
        double gap = (right[SHIFT] - left[SHIFT]) + (right[SHIFTED_MEAN] - left[SHIFTED_MEAN]);
        double rightShare = right[COUNT] / (left[COUNT] + right[COUNT]);
        double shiftedMean = left[SHIFTED_MEAN] + gap * rightShare;
        if (Double.isFinite(shiftedMean)) {
            left[SHIFTED_MEAN] = shiftedMean;
        } else {
            // A distance has overflowed, or a value is not finite.
            left[SHIFT] = mean(left) * (1 - rightShare) + mean(right) * rightShare;
            left[SHIFTED_MEAN] = 0;
        }
        left[SQUARED_DEVIATIONS] +=
                right[SQUARED_DEVIATIONS] + gap * gap * left[COUNT] * rightShare;
        left[COUNT] += right[COUNT];
        return left;
    }

    @Override
    public R getResult(double[] sums) {
        return result(
                (long) sums[COUNT],
                sums[COUNT] == 0 ? Double.NaN : mean(sums),
                sums[SQUARED_DEVIATIONS] / sums[COUNT]);
    }

    private static double mean(double[] sums) {
        return sums[SHIFT] + sums[SHIFTED_MEAN];
    }
}
