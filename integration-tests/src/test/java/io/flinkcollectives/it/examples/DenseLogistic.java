package io.flinkcollectives.it.examples;

import io.flinkcollectives.examples.train.Sample;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The oracle of train: dense standardised rows, and plain gradient descent on one thread. */
final class DenseLogistic {
    private final List<Sample> samples;
    private final double[][] rows;
    private final int features;

    DenseLogistic(List<Sample> samples) {
        this.samples = samples;
        features =
                1
                        + samples.stream()
                                .flatMapToInt(sample -> Arrays.stream(sample.indices()))
                                .max()
                                .orElse(0);
        rows = new double[samples.size()][features + 1];
        for (int row = 0; row < rows.length; row++) {
            Sample sample = samples.get(row);
            for (int i = 0; i < sample.indices().length; i++) {
                rows[row][sample.indices()[i]] = sample.values()[i];
            }
            rows[row][features] = 1;
        }
        IntStream.range(0, features).forEach(this::standardise);
    }

    private void standardise(int feature) {
        double[] column = Arrays.stream(rows).mapToDouble(row -> row[feature]).toArray();
        double mean = Arrays.stream(column).average().orElseThrow();
        double deviation =
                Math.sqrt(
                        Arrays.stream(column)
                                .map(x -> (x - mean) * (x - mean))
                                .average()
                                .orElseThrow());
        boolean constant = Arrays.stream(column).allMatch(x -> x == column[0]);
        for (double[] row : rows) {
            row[feature] = constant ? 0 : (row[feature] - mean) / deviation;
        }
    }

    double optimum(double l2) {
        double[] weights = new double[features + 1];
        // The objective's curvature is below the inverse of this.
        double length = 1 / (0.25 * (features + 1) + l2);
        while (true) {
            double objective = 0;
            double[] gradient = new double[features + 1];
            for (int row = 0; row < rows.length; row++) {
                double label = samples.get(row).positive() ? 1 : -1;
                double margin = 0;
                for (int j = 0; j <= features; j++) {
                    margin += label * weights[j] * rows[row][j];
                }
                objective += Math.log1p(Math.exp(-margin)) / rows.length;
                double slope = -label / (1 + Math.exp(margin)) / rows.length;
                for (int j = 0; j <= features; j++) {
                    gradient[j] += slope * rows[row][j];
                }
            }
            for (int j = 0; j < features; j++) {
                objective += l2 / 2 * weights[j] * weights[j];
                gradient[j] += l2 * weights[j];
            }
            if (Arrays.stream(gradient).allMatch(entry -> Math.abs(entry) < 1e-7)) {
                return objective;
            }
            Arrays.setAll(weights, j -> weights[j] - length * gradient[j]);
        }
    }
}
