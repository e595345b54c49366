package io.flinkcollectives.it.examples;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.flink.util.Collector;

/** A loop that takes empty steps from half-way, until the test lets it go on. */
final class PausingLoop<T, S, R> implements IterationFunction<T, S, R> {
    private static final int HALF_WAY = 4;

    private final IterationFunction<T, S, R> loop;
    private final Shared<Course> course;

    /** What the test sees of the loop, and says to it. */
    static final class Course {
        final AtomicInteger starts = new AtomicInteger();
        final AtomicInteger rescalings = new AtomicInteger();
        final AtomicInteger preparations = new AtomicInteger();
        volatile boolean isHalfWay;
        volatile boolean mayGoOn;
    }

    PausingLoop(IterationFunction<T, S, R> loop, Shared<Course> course) {
        this.loop = loop;
        this.course = course;
    }

    @Override
    public void prepare(Iterable<T> records, RoundContext context) throws Exception {
        count(course.get().preparations, context);
        loop.prepare(records, context);
    }

    @Override
    public S initialize(Iterable<T> records, RoundContext context) throws Exception {
        count(course.get().starts, context);
        return loop.initialize(records, context);
    }

    @Override
    public S rescale(List<S> old, Iterable<T> records, RoundContext context) throws Exception {
        count(course.get().rescalings, context);
        return loop.rescale(old, records, context);
    }

    private static void count(AtomicInteger calls, RoundContext context) {
        if (context.communicator().rank() == 0) {
            calls.incrementAndGet();
        }
    }

    @Override
    public S step(S state, Iterable<T> records, RoundContext context) throws Exception {
        int mayGoOn = context.communicator().allReduce(course.get().mayGoOn ? 1 : 0, Ops.min());
        if (mayGoOn == 1 || context.step() < HALF_WAY) {
            return loop.step(state, records, context);
        }
        course.get().isHalfWay = true;
        return state;
    }

    @Override
    public boolean isConverged(S state) {
        return loop.isConverged(state);
    }

    @Override
    public void finish(S state, Iterable<T> records, RoundContext context, Collector<R> out)
            throws Exception {
        loop.finish(state, records, context, out);
    }
}
