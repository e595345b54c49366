package io.flinkcollectives.examples.kmeans;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.Arrays;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.util.Collector;

/**
 * Lloyd's algorithm in the plane. Each step all-reduces the sums of the points nearest to each
 * centre.
 */
public final class Lloyd implements IterationFunction<double[], Lloyd.State, Lloyd.State> {
    private static final long serialVersionUID = 1L;

    /** The centres as x, y, x, y and so on. The state is equal on all ranks. */
    @SuppressWarnings("ArrayRecordComponent")
    public record State(double[] centres, int steps, boolean converged) {}

    private final int clusters;

    Lloyd(int clusters) {
        this.clusters = clusters;
    }

    /** Picks as each centre the point farthest from those before it, starting from the origin. */
    @Override
    public State initialize(Iterable<double[]> points, RoundContext context) {
        Communicator.Values<double[]> group =
                context.communicator()
                        .values(PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO);
        double[] centres = new double[2 * clusters];
        for (int picked = 0; picked < clusters; picked++) {
            double[] before = Arrays.copyOf(centres, 2 * Math.max(1, picked));
            double[] farthest = {0, 0, -1};
            for (double[] point : points) {
                double distance = squaredDistance(point, before, nearest(point, before));
                if (distance > farthest[2]) {
                    farthest = new double[] {point[0], point[1], distance};
                }
            }
            double[] winner =
                    group.allReduce(farthest, (left, right) -> left[2] >= right[2] ? left : right);
            System.arraycopy(requireNonNull(winner), 0, centres, 2 * picked, 2);
        }
        return new State(centres, 0, false);
    }

    @Override
    public State step(State state, Iterable<double[]> points, RoundContext context) {
        double[] sums = sums(points, state.centres());
        context.communicator().allReduce(Buffer.of(sums), Buffer.of(sums), Ops.sum());
        double[] centres = means(sums, state.centres());
        return new State(centres, state.steps() + 1, Arrays.equals(centres, state.centres()));
    }

    @Override
    public boolean isConverged(State state) {
        return state.converged();
    }

    @Override
    public void finish(
            State state, Iterable<double[]> points, RoundContext context, Collector<State> out) {
        if (context.communicator().rank() == 0) {
            out.collect(state);
        }
    }

    /** Returns for each centre the sums of x, of y and of 1 over the points nearest to it. */
    static double[] sums(Iterable<double[]> points, double[] centres) {
        double[] sums = new double[centres.length / 2 * 3];
        for (double[] point : points) {
            int at = 3 * nearest(point, centres);
            sums[at] += point[0];
            sums[at + 1] += point[1];
            sums[at + 2]++;
        }
        return sums;
    }

    /** Moves each centre to the mean of its points. A centre without points stays. */
    static double[] means(double[] sums, double[] centres) {
        double[] means = centres.clone();
        for (int centre = 0; 2 * centre < centres.length; centre++) {
            double count = sums[3 * centre + 2];
            if (count > 0) {
                means[2 * centre] = sums[3 * centre] / count;
                means[2 * centre + 1] = sums[3 * centre + 1] / count;
            }
        }
        return means;
    }

    private static int nearest(double[] point, double[] centres) {
        int nearest = 0;
        double least = Double.POSITIVE_INFINITY;
        for (int centre = 0; 2 * centre < centres.length; centre++) {
            double distance = squaredDistance(point, centres, centre);
            if (distance < least) {
                least = distance;
                nearest = centre;
            }
        }
        return nearest;
    }

    private static double squaredDistance(double[] point, double[] centres, int centre) {
        double dx = point[0] - centres[2 * centre];
        double dy = point[1] - centres[2 * centre + 1];
        return dx * dx + dy * dy;
    }
}
