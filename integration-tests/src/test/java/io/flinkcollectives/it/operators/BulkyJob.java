package io.flinkcollectives.it.operators;

import static org.apache.flink.util.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.support.Committed;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.runtime.checkpoint.CheckpointOptions;
import org.apache.flink.runtime.state.CheckpointStreamFactory;
import org.apache.flink.runtime.state.SnapshotResult;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.OperatorSnapshotFutures;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.Collector;

/** A job whose pending records fill many pages, and whose checkpoints a test can disturb. */
final class BulkyJob {
    enum Shape {
        LOOP,
        LOOP_THAT_DIFFERS,
        WINDOWS,
        COUNTS,
        SHUFFLE_ROUTE
    }

    static final int SCRIPTS = 3;
    static final int RECORD_BYTES = 2048;
    static final int MODEL_BYTES = 1 << 20;
    private static final int MODULUS = 1_000_003;

    /** What the test and the job tell each other. */
    static final class Control {
        final AtomicLong played = new AtomicLong();
        final AtomicInteger steps = new AtomicInteger();
        final Set<Long> completed = ConcurrentHashMap.newKeySet();
        final Set<Long> aborted = ConcurrentHashMap.newKeySet();
        final AtomicInteger overlaps = new AtomicInteger();
        final AtomicBoolean failsNext = new AtomicBoolean();
        volatile long playsUpTo;
        volatile boolean disturbs;
        volatile boolean mayEnd;
    }

    final Control control = new Control();
    private final Shared<Control> shared = new Shared<>(control);
    private final Committed<Long> committed = new Committed<>();
    private final Shape shape;
    private final int length;

    BulkyJob(Shape shape, int length) {
        this.shape = shape;
        this.length = length;
    }

    boolean loops() {
        return shape == Shape.LOOP || shape == Shape.LOOP_THAT_DIFFERS;
    }

    StreamExecutionEnvironment build(int parallelism, List<String> options) {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        parallelism,
                        Stream.concat(
                                        options.stream(),
                                        Stream.of(
                                                "collectives.route="
                                                        + (shape == Shape.SHUFFLE_ROUTE
                                                                ? "shuffle"
                                                                : "auto")))
                                .toArray(String[]::new));
        Shared<Control> link = shared;
        int last = loops() ? -1 : length - 1;
        long[] lengths = new long[SCRIPTS];
        Arrays.fill(lengths, length);
        DataStream<long[]> input =
                ScriptedSource.addWithOwnWatermarks(
                                env,
                                PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO,
                                lengths,
                                (script, index, out) -> {
                                    if (index >= link.get().playsUpTo
                                            || (index == last && !link.get().mayEnd)) {
                                        return false;
                                    }
                                    // Three windows fill side by side, and the first closes while
                                    // the others go on.
                                    out.collect(
                                            record(index * SCRIPTS + script),
                                            index < last / 2
                                                    ? index % 3 * 1000
                                                    : 1000 + index % 2 * 1000);
                                    if (index == last / 2) {
                                        out.emitWatermark(
                                                new org.apache.flink.api.common.eventtime.Watermark(
                                                        999));
                                    }
                                    link.get().played.accumulateAndGet(index + 1, Math::max);
                                    return true;
                                })
                        .uid("source");
        SingleOutputStreamOperator<long[]> output =
                switch (shape) {
                    case LOOP, LOOP_THAT_DIFFERS ->
                            Collectives.on(input, Rounds.endOfInput())
                                    .iterate(
                                            Integer.MAX_VALUE,
                                            new Loop(shared, shape == Shape.LOOP_THAT_DIFFERS));
                    case WINDOWS ->
                            Collectives.on(input, Rounds.eventTime(Duration.ofSeconds(1)))
                                    .gather(0);
                    case COUNTS -> Collectives.on(input, Rounds.count(length * 2 / 5)).barrier();
                    case SHUFFLE_ROUTE -> Collectives.on(input, Rounds.endOfInput()).gather(0);
                };
        committed.collect(
                output.uid("collective")
                        .transform("saboteur", Types.LONG, new Saboteur(shared))
                        .uid("saboteur"),
                "results");
        return env;
    }

    private static long[] record(long id) {
        return LongStream.range(0, RECORD_BYTES / Long.BYTES).map(i -> id + i * MODULUS).toArray();
    }

    void assertExact() {
        assertThat(committed.entries().stream().map(Committed.Entry::value).sorted().toList())
                .isEqualTo(LongStream.range(0, (long) SCRIPTS * length).boxed().toList());
    }

    /** Each element counts the steps. If the state differs, its middle is the rank's own. */
    private record Loop(Shared<Control> control, boolean differs)
            implements IterationFunction<long[], long[], long[]> {
        private static final int LENGTH = MODEL_BYTES / Long.BYTES;

        private long[] model(RoundContext context) {
            long[] model = new long[LENGTH];
            Arrays.fill(model, context.step());
            model[LENGTH / 2] += differs ? context.communicator().rank() : 0;
            return model;
        }

        @Override
        public long[] initialize(Iterable<long[]> records, RoundContext context) {
            return model(context);
        }

        @Override
        public long[] rescale(
                List<long[]> oldStates, Iterable<long[]> records, RoundContext context) {
            assertThat(differs).isTrue();
            assertThat(oldStates)
                    .allMatch(old -> old[0] == context.step() && old[LENGTH - 1] == old[0]);
            return model(context);
        }

        @Override
        public long[] step(long[] state, Iterable<long[]> records, RoundContext context)
                throws InterruptedException {
            long own = (long) context.step() + (differs ? context.communicator().rank() : 0);
            assertThat(new long[] {state[0], state[LENGTH / 2], state[LENGTH - 1]})
                    .containsExactly(context.step(), own, context.step());
            Arrays.setAll(state, i -> state[i] + 1);
            control.get().steps.set(context.step() + 1);
            Thread.sleep(5);
            return state;
        }

        @Override
        public boolean isConverged(long[] state) {
            return control.get().mayEnd;
        }

        @Override
        public void finish(
                long[] state,
                Iterable<long[]> records,
                RoundContext context,
                Collector<long[]> out) {
            records.forEach(out::collect);
        }
    }

    /** Checks each record, and makes checkpoints slow, so that they overlap, or fail. */
    private static final class Saboteur extends AbstractStreamOperator<Long>
            implements OneInputStreamOperator<long[], Long> {
        private static final long serialVersionUID = 1L;
        private final Shared<Control> control;
        private long lastBegun;

        Saboteur(Shared<Control> control) {
            this.control = control;
        }

        @Override
        public void processElement(StreamRecord<long[]> element) {
            long[] record = element.getValue();
            output.collect(
                    element.replace(Arrays.equals(record, record(record[0])) ? record[0] : -1));
        }

        @Override
        public OperatorSnapshotFutures snapshotState(
                long id, long time, CheckpointOptions options, CheckpointStreamFactory storage)
                throws Exception {
            Control test = control.get();
            OperatorSnapshotFutures futures = super.snapshotState(id, time, options, storage);
            if (lastBegun > 0
                    && !test.completed.contains(lastBegun)
                    && !test.aborted.contains(lastBegun)) {
                test.overlaps.incrementAndGet();
            }
            lastBegun = id;
            if (test.disturbs) {
                futures.setOperatorStateRawFuture(
                        new FutureTask<>(
                                () -> {
                                    Thread.sleep(ThreadLocalRandom.current().nextInt(80));
                                    checkState(
                                            ThreadLocalRandom.current().nextInt(8) > 0, "Injected");
                                    return SnapshotResult.empty();
                                }));
            }
            return futures;
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            control.get().completed.add(checkpoint);
            checkState(!control.get().failsNext.getAndSet(false), "Injected failure");
        }

        @Override
        public void notifyCheckpointAborted(long checkpoint) {
            control.get().aborted.add(checkpoint);
        }
    }
}
