package io.flinkcollectives.examples.neural;

/** The loss on the training data, and the accuracy on what was held out. */
public record Outcome(double loss, double accuracy, boolean inOneJvm) {}
