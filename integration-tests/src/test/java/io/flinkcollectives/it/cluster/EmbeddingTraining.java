package io.flinkcollectives.it.cluster;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.ml.TensorAggregator;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.io.File;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.util.Collector;

/**
 * Least squares over dense weights and an embedding for each user. The dense gradient travels as
 * bfloat16, each rank has Adam's moments for its shard of the weights, and the embeddings are keyed
 * state. Every step reads all examples, so only rounding depends on the parallelism.
 */
public final class EmbeddingTraining
        implements IterationFunction<Long, EmbeddingTraining.Shard, String> {
    private static final long serialVersionUID = 1L;

    static final int STEPS = 400;
    static final int USERS = 64;
    static final int EXAMPLES = 16 * USERS;

    private static final int FEATURES = 64;
    private static final int WIDTH = 4;

    /** The weights, and the moments of those from {@code first} on. */
    @SuppressWarnings("ArrayRecordComponent")
    public record Shard(float[] weights, int first, float[] mean, float[] square) {}

    @SuppressWarnings("ArrayRecordComponent")
    private record Observation(float[] features, float label) {}

    private final String hurry;
    private final TensorAggregator<float[]> aggregator =
            TensorAggregator.ofFloats().withBfloat16("errors");

    /** An embedding, and last how often it was updated. */
    private final ValueStateDescriptor<float[]> embeddings =
            new ValueStateDescriptor<>("embeddings", float[].class);

    private transient Map<Long, List<Observation>> byUser;
    private transient int firstStep;

    /** Soon after each start it crawls, until the file {@code hurry} exists. */
    EmbeddingTraining(String hurry) {
        this.hurry = hurry;
    }

    @Override
    public void prepare(Iterable<Long> examples, RoundContext context) {
        firstStep = context.step();
        byUser = new HashMap<>();
        for (long example : examples) {
            float[] features = gaussians(example, FEATURES);
            long user = example % USERS;
            byUser.computeIfAbsent(user, none -> new ArrayList<>())
                    .add(
                            new Observation(
                                    features,
                                    predict(
                                            gaussians(-1, FEATURES),
                                            gaussians(-2 - user, WIDTH),
                                            features)));
        }
    }

    private static float[] gaussians(long seed, int length) {
        SplittableRandom random = new SplittableRandom(seed);
        float[] values = new float[length];
        for (int i = 0; i < length; i++) {
            values[i] = (float) random.nextGaussian();
        }
        return values;
    }

    private static float predict(float[] weights, float[] embedding, float[] features) {
        float sum = 0;
        for (int i = 0; i < FEATURES; i++) {
            sum += (weights[i] + (i < WIDTH ? embedding[i] : 0)) * features[i];
        }
        return sum;
    }

    @Override
    public Shard initialize(Iterable<Long> examples, RoundContext context) {
        say(context, "begins");
        return cut(new float[FEATURES], new float[2 * FEATURES], context.communicator());
    }

    @Override
    public Shard rescale(List<Shard> old, Iterable<Long> examples, RoundContext context) {
        Communicator group = context.communicator();
        float[] moments = new float[2 * FEATURES];
        for (Shard shard : old) {
            System.arraycopy(shard.mean, 0, moments, shard.first, shard.mean.length);
            System.arraycopy(shard.square, 0, moments, FEATURES + shard.first, shard.mean.length);
        }
        group.allReduce(Buffer.of(moments), Buffer.of(moments), Ops.sum());
        float[] weights = old.isEmpty() ? new float[FEATURES] : old.get(0).weights;
        group.broadcast(Buffer.of(weights), 0);
        return cut(weights, moments, group);
    }

    private static int[] lengths(int size) {
        return IntStream.range(0, size).map(rank -> (FEATURES + rank) / size).toArray();
    }

    private static Shard cut(float[] weights, float[] moments, Communicator group) {
        int[] lengths = lengths(group.size());
        int first = Arrays.stream(lengths, 0, group.rank()).sum();
        int end = first + lengths[group.rank()];
        return new Shard(
                weights,
                first,
                Arrays.copyOfRange(moments, first, end),
                Arrays.copyOfRange(moments, FEATURES + first, FEATURES + end));
    }

    @Override
    public Shard step(Shard shard, Iterable<Long> examples, RoundContext context) throws Exception {
        float[] gradient = new float[FEATURES];
        for (Map.Entry<Long, List<Observation>> user : byUser.entrySet()) {
            ValueState<float[]> state = context.keyedState(user.getKey(), embeddings);
            float[] embedding = Objects.requireNonNullElse(state.value(), new float[WIDTH + 1]);
            float[] next = embedding.clone();
            for (Observation seen : user.getValue()) {
                float error = predict(shard.weights, embedding, seen.features) - seen.label;
                for (int i = 0; i < FEATURES; i++) {
                    gradient[i] += error * seen.features[i] / EXAMPLES;
                }
                for (int i = 0; i < WIDTH; i++) {
                    next[i] -= 3e-4f * error * seen.features[i];
                }
            }
            next[WIDTH]++;
            state.update(next);
        }
        aggregator.sum(context, List.of(gradient));
        adam(shard, gradient, context.step() + 1);
        Buffer<float[]> weights =
                Buffer.of(shard.weights).blocks(lengths(context.communicator().size()));
        context.communicator().allGather(weights, weights);
        if (context.step() >= firstStep + 30 && !new File(hurry).exists()) {
            say(
                    context,
                    "crawls on " + context.communicator().size() + " ranks from step " + firstStep);
            Thread.sleep(500);
        }
        return shard;
    }

    private static void adam(Shard shard, float[] gradient, int step) {
        for (int i = 0; i < shard.mean.length; i++) {
            float slope = gradient[shard.first + i];
            shard.mean[i] += 0.1f * (slope - shard.mean[i]);
            shard.square[i] += 0.001f * (slope * slope - shard.square[i]);
            double mean = shard.mean[i] / (1 - Math.pow(0.9, step));
            double square = shard.square[i] / (1 - Math.pow(0.999, step));
            shard.weights[shard.first + i] -= (float) (0.01 * mean / (Math.sqrt(square) + 1e-8));
        }
    }

    private static void say(RoundContext context, String text) {
        if (context.communicator().rank() == 0) {
            System.out.println("training " + text);
        }
    }

    @Override
    public boolean isConverged(Shard shard) {
        return false;
    }

    @Override
    public void finish(
            Shard shard, Iterable<Long> examples, RoundContext context, Collector<String> out)
            throws Exception {
        double[] totals = new double[2];
        context.forEachKey(
                embeddings,
                (Long user, ValueState<float[]> state) -> {
                    totals[0] += state.value()[WIDTH];
                    for (Observation seen : byUser.get(user)) {
                        totals[1] +=
                                Math.pow(
                                                predict(shard.weights, state.value(), seen.features)
                                                        - seen.label,
                                                2)
                                        / EXAMPLES;
                    }
                });
        context.communicator().allReduce(Buffer.of(totals), Buffer.of(totals), Ops.sum());
        if (context.communicator().rank() == 0) {
            out.collect(
                    "training ends on "
                            + context.communicator().size()
                            + " ranks with "
                            + (long) totals[0]
                            + " updates and the loss "
                            + totals[1]);
        }
    }
}
