package io.flinkcollectives.it.operators;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.apache.flink.util.Collector;

/**
 * Adds a badly conditioned sum over all records to its state in each step, so that a step lost,
 * repeated or done on other records changes the bits. The state is the step count and that total.
 */
record CountingLoop(Shared<Probe> probe, int steps)
        implements IterationFunction<Long, double[], double[]> {
    /** What a test sees of the loop, and how it slows or fails it. */
    static final class Probe {
        final AtomicInteger initialized = new AtomicInteger();
        final AtomicInteger step = new AtomicInteger();
        final AtomicInteger stepsRun = new AtomicInteger();
        volatile IntConsumer onStep = step -> {};
    }

    static double term(long record, int step) {
        return Math.sin((double) record * step) * Math.pow(10, (double) (record % 17));
    }

    @Override
    public double[] initialize(Iterable<Long> records, RoundContext context) {
        probe.get().initialized.incrementAndGet();
        return new double[2];
    }

    @Override
    public double[] step(double[] state, Iterable<Long> records, RoundContext context) {
        int step = (int) ++state[0];
        double own = 0;
        for (long record : records) {
            own += term(record, step);
        }
        if (context.communicator().rank() == 0) {
            probe.get().step.set(step);
            probe.get().stepsRun.incrementAndGet();
            probe.get().onStep.accept(step);
        }
        state[1] += context.communicator().allReduce(own, Ops.sum());
        return state;
    }

    @Override
    public boolean isConverged(double[] state) {
        return state[0] >= steps;
    }

    @Override
    public void finish(
            double[] state, Iterable<Long> records, RoundContext context, Collector<double[]> out) {
        out.collect(new double[] {state[0], state[1], (double) context.recordCount()});
    }
}
