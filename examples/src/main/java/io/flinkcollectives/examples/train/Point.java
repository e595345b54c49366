package io.flinkcollectives.examples.train;

/** A model, its weights followed by the intercept, and how it does on all ranks' samples. */
@SuppressWarnings("ArrayRecordComponent")
public record Point(double[] weights, double[] gradient, double objective, double accuracy) {}
