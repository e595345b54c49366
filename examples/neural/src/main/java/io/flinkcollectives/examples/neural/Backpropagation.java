package io.flinkcollectives.examples.neural;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.ml.Aggregation;
import io.flinkcollectives.ml.TensorAggregator;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Data-parallel training. A step takes the same specimens at any parallelism, each rank those that
 * it has. A layer's gradient travels while the layers before it are computed. The loop's state is a
 * copy of the network's, for checkpoints.
 */
final class Backpropagation implements IterationFunction<Specimen, float[], Outcome> {
    private static final long serialVersionUID = 1L;

    /** One in so many specimens is held out. */
    static final int HELD_OUT = 9;

    private static final int REPORT_EVERY = 50;

    private final TensorAggregator<Buffer<float[]>> aggregator;
    private final int width;
    private final int batchCount;
    private final int steps;
    private final double rate;

    private transient @Nullable Network network;
    private transient @Nullable List<Batch> batches;
    private transient @Nullable Batch heldOut;
    private transient boolean isLoaded;

    Backpropagation(
            TensorAggregator<Buffer<float[]>> aggregator,
            int width,
            int batchCount,
            int steps,
            double rate) {
        this.aggregator = aggregator;
        this.width = width;
        this.batchCount = batchCount;
        this.steps = steps;
        this.rate = rate;
    }

    /** Counts the specimens with lower numbers that are not held out. */
    static long trainedBelow(long number) {
        return number - (number + HELD_OUT - 1) / HELD_OUT;
    }

    @Override
    public void prepare(Iterable<Specimen> specimens, RoundContext context) {
        List<List<Specimen>> groups =
                Stream.<List<Specimen>>generate(ArrayList::new).limit(batchCount).toList();
        List<Specimen> unseen = new ArrayList<>();
        for (Specimen specimen : specimens) {
            long number = specimen.number();
            (number % HELD_OUT == 0
                            ? unseen
                            : groups.get((int) (trainedBelow(number) % batchCount)))
                    .add(specimen);
        }
        network = new Network(Specimen.FEATURES, width, width, Specimen.CLASSES);
        batches = groups.stream().map(Batch::of).toList();
        heldOut = Batch.of(unseen);
        isLoaded = false;
    }

    @Override
    public float[] initialize(Iterable<Specimen> specimens, RoundContext context) {
        Network fresh = requireNonNull(network);
        return fresh.save(new float[fresh.stateLength()]);
    }

    private Network network(float[] state) {
        Network own = requireNonNull(network);
        if (!isLoaded) {
            own.load(state);
            isLoaded = true;
        }
        return own;
    }

    @Override
    public float[] step(float[] state, Iterable<Specimen> specimens, RoundContext context) {
        Network own = network(state);
        if (context.step() % REPORT_EVERY == 0) {
            double loss = score(own, requireNonNull(batches), context)[0];
            if (context.communicator().rank() == 0) {
                Example.print("step %4d  loss %.6f", context.step(), loss);
            }
        }
        Batch batch = requireNonNull(batches).get(context.step() % batchCount);
        Aggregation<Buffer<float[]>> average =
                aggregator.startAverage(context, own.gradients(), batch.size());
        if (batch.size() > 0) {
            own.backward(batch, average::ready);
        }
        average.finish();
        own.descend(rate * (steps - context.step()) / steps);
        return own.save(state);
    }

    @Override
    public boolean isConverged(float[] state) {
        return false;
    }

    @Override
    public void finish(
            float[] state,
            Iterable<Specimen> specimens,
            RoundContext context,
            Collector<Outcome> out) {
        double loss = score(network(state), requireNonNull(batches), context)[0];
        double accuracy = score(network(state), List.of(requireNonNull(heldOut)), context)[1];
        Communicator group = context.communicator();
        boolean inOneJvm = group.splitByJvm().size() == group.size();
        if (group.rank() == 0) {
            out.collect(new Outcome(loss, accuracy, inOneJvm));
        }
    }

    /** Returns the mean loss and the accuracy over all ranks. */
    private static double[] score(Network network, List<Batch> batches, RoundContext context) {
        double[] totals = new double[3];
        batches.forEach(batch -> network.score(batch, totals));
        context.communicator().allReduce(Buffer.of(totals), Buffer.of(totals), Ops.sum());
        Example.check(Double.isFinite(totals[1]), "the weights diverged; lower --learning-rate");
        return new double[] {totals[1] / totals[0], totals[2] / totals[0]};
    }
}
