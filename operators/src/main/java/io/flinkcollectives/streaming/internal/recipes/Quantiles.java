package io.flinkcollectives.streaming.internal.recipes;

import static org.apache.flink.util.Preconditions.checkArgument;

import java.util.Arrays;
import org.apache.flink.api.common.functions.AggregateFunction;

/** Estimates the quantiles at the given probabilities. */
public final class Quantiles<N extends Number>
        implements AggregateFunction<N, QuantileSketch, double[]> {
    private static final long serialVersionUID = 1L;

    private final double[] probabilities;

    public Quantiles(double[] probabilities) {
        checkArgument(probabilities.length > 0, "quantiles needs at least one probability");
        for (double probability : probabilities) {
            checkArgument(
                    probability >= 0 && probability <= 1,
                    "A probability must be from 0 to 1, but is %s",
                    probability);
        }
        this.probabilities = probabilities.clone();
    }

    @Override
    public QuantileSketch createAccumulator() {
        return new QuantileSketch();
    }

    @Override
    public QuantileSketch add(N number, QuantileSketch sketch) {
        sketch.add(number.doubleValue());
        return sketch;
    }

    @Override
    public QuantileSketch merge(QuantileSketch left, QuantileSketch right) {
        left.addAll(right);
        return left;
    }

    @Override
    public double[] getResult(QuantileSketch sketch) {
        return Arrays.stream(probabilities).map(sketch::quantile).toArray();
    }
}
