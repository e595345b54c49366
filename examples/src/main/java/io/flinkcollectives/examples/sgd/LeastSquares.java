package io.flinkcollectives.examples.sgd;

import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.examples.support.Numbers;
import io.flinkcollectives.examples.support.Positive;
import io.flinkcollectives.examples.support.Seeds;
import java.io.Serializable;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamSource;
import picocli.CommandLine.Option;

/**
 * A linear regression on a seeded stream. An observation is its features followed by its target.
 */
public final class LeastSquares implements Serializable {
    private static final long serialVersionUID = 1L;

    @Option(
            names = "--rounds",
            paramLabel = "N",
            converter = Positive.class,
            description = "The number of mini-batches.")
    int rounds = 200;

    @Option(
            names = "--batch",
            paramLabel = "N",
            converter = Positive.class,
            description = "The observations of each rank in each round.")
    int batch = 32;

    @Option(
            names = "--features",
            paramLabel = "N",
            converter = Positive.class,
            description = "The number of weights.")
    int features = 20;

    @Option(names = "--learning-rate", paramLabel = "X", description = "The length of a step.")
    private double learningRate = 0.02;

    /** Returns the observation with this number. */
    public double[] observation(long number) {
        SplittableRandom random = Seeds.random(1, number);
        double[] observation = new double[features + 1];
        observation[features] = 0.1 * random.nextGaussian();
        for (int j = 0; j < features; j++) {
            observation[j] = random.nextGaussian();
            observation[features] += observation[j] * trueWeight(j);
        }
        return observation;
    }

    long observations(int ranks) {
        return Math.multiplyExact((long) rounds * batch, ranks);
    }

    DataStream<double[]> generate(DataStreamSource<Long> numbers) {
        Example.check(learningRate > 0, "--learning-rate must be above 0");
        return Numbers.inOrder(numbers, batch).map(this::observation).name("generate");
    }

    /** Returns the gradient of half the mean squared error. */
    double[] gradient(double[] weights, Iterable<double[]> observations, long count) {
        double[] gradient = new double[features];
        for (double[] observation : observations) {
            double error = -observation[features];
            for (int j = 0; j < features; j++) {
                error += weights[j] * observation[j];
            }
            for (int j = 0; j < features; j++) {
                gradient[j] += error / (double) count * observation[j];
            }
        }
        return gradient;
    }

    /** Takes a step, on all weights or on a shard of them. */
    void descend(double[] weights, double[] gradient) {
        for (int j = 0; j < weights.length; j++) {
            weights[j] -= learningRate * gradient[j];
            Example.check(
                    Double.isFinite(weights[j]), "the weights diverged; lower --learning-rate");
        }
    }

    /** Returns how far a model is from the one that made the data. */
    double distance(double[] weights) {
        return Math.sqrt(
                IntStream.range(0, features)
                        .mapToDouble(j -> Math.pow(weights[j] - trueWeight(j), 2))
                        .sum());
    }

    /**
     * Compares a model with the one that a single thread gets from the same mini-batches, and
     * prints it.
     */
    void report(double[] weights, int ranks) {
        double[] sequential = new double[features];
        long size = (long) batch * ranks;
        for (long first = 0; first < observations(ranks); first += size) {
            List<double[]> miniBatch =
                    LongStream.range(first, first + size).mapToObj(this::observation).toList();
            descend(sequential, gradient(sequential, miniBatch, size));
        }
        Example.checkClose(weights, sequential);
        Example.print(
                "distance=%.6f from the true weights, as in a sequential run", distance(weights));
    }

    public static double trueWeight(int feature) {
        return Math.cos(feature);
    }
}
