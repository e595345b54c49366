package io.flinkcollectives.examples.train;

/** This rank's shards of a model and its gradient, and how it does on all ranks' rows. */
@SuppressWarnings("ArrayRecordComponent")
public record Point(
        double[] weights,
        double[] gradient,
        double objective,
        double accuracy,
        double largestDerivative) {
    Point with(double[] otherWeights, double[] otherGradient) {
        return new Point(otherWeights, otherGradient, objective, accuracy, largestDerivative);
    }
}
