package io.flinkcollectives.it.operators;

import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.io.Serializable;
import org.apache.flink.util.Collector;

/** A loop that counts its steps, and then emits its records. */
record PassingLoop<T>(Convergence convergence) implements IterationFunction<T, Integer, T> {
    interface Convergence extends Serializable {
        boolean isReachedAfter(int steps);
    }

    @Override
    public Integer initialize(Iterable<T> records, RoundContext context) {
        return 0;
    }

    @Override
    public Integer step(Integer steps, Iterable<T> records, RoundContext context) {
        return steps + 1;
    }

    @Override
    public boolean isConverged(Integer steps) {
        return convergence.isReachedAfter(steps);
    }

    @Override
    public void finish(Integer steps, Iterable<T> records, RoundContext context, Collector<T> out) {
        records.forEach(out::collect);
    }
}
