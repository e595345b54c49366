package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.RichCollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.state.CheckpointListener;
import org.apache.flink.api.common.state.MapState;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.StateTtlConfig;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.dag.Transformation;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.Collector;
import org.apache.flink.util.IterableUtils;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Keyed state in real jobs, whose operator is chained to the Rank or a task of its own. */
class KeyedStateITCase {
    @RegisterExtension
    static final TestCluster CLUSTER = new TestCluster(2, 2, TestCluster.SPREAD_TASKS);

    private static final long LENGTH = 6_000;
    private static final long KEYS = 50;
    private static final String UNCHAINED = "pipeline.operator-chaining.enabled=false";
    private static final ValueStateDescriptor<Long> COUNT =
            new ValueStateDescriptor<>("count", Types.LONG);
    private static final OutputTag<Long> ROUNDS = new OutputTag<>("rounds", Types.LONG);

    @TempDir Path directory;

    private static final class Probe {
        volatile long limit;
        volatile boolean restarted;

        final AtomicInteger checkpoints = new AtomicInteger();
        final AtomicInteger failures = new AtomicInteger();
    }

    /** Emits each record's key and how often that has come, in one number. */
    private static final class Counter extends RichCollectiveFunction<Long, Long>
            implements CheckpointListener {
        private final Shared<Probe> probe;
        private boolean counted;

        Counter(Shared<Probe> probe) {
            this.probe = probe;
        }

        @Override
        public void open(OpenContext context) {
            if (getRuntimeContext().getTaskInfo().getAttemptNumber() > 0) {
                probe.get().restarted = true;
            }
        }

        @Override
        public void process(Iterable<Long> records, RoundContext context, Collector<Long> out)
                throws IOException {
            for (long record : records) {
                ValueState<Long> count = context.keyedState(record % KEYS, COUNT);
                count.update(Objects.requireNonNullElse(count.value(), 0L) + 1);
                out.collect((count.value() - 1) * KEYS + record % KEYS);
                counted = true;
            }
            if (probe.get().failures.get() == 0) {
                // Rounds must run right behind the barriers.
                LockSupport.parkNanos(1_000_000);
            }
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            if (counted && probe.get().checkpoints.incrementAndGet() == 8) {
                probe.get().failures.incrementAndGet();
                throw new IllegalStateException("Injected failure");
            }
        }
    }

    @ParameterizedTest
    @CsvSource("rocksdb, job")
    void countsAreExactThroughAFailureAndRescaling(String backend, String chaining)
            throws Exception {
        Shared<Probe> probe = new Shared<>(new Probe());
        List<Long> all = new ArrayList<>();
        String savepoint = null;
        int[] parallelisms = {3, 2, 4};
        for (int phase = 0; phase < 3; phase++) {
            StreamExecutionEnvironment env =
                    TestCluster.environment(
                            parallelisms[phase],
                            "state.backend.type=" + backend,
                            "execution.checkpointing.incremental=true",
                            "execution.checkpointing.interval=20 ms",
                            "execution.checkpointing.dir=" + directory.toUri(),

                            // A savepoint does not depend on the chaining.
                            "pipeline.operator-chaining.enabled="
                                    + (!chaining.equals("job") || phase == 1),
                            "restart-strategy.type=fixed-delay",
                            "restart-strategy.fixed-delay.attempts=1",
                            "restart-strategy.fixed-delay.delay=10 ms");
            if (phase == 0) {
                // The later jobs must take it from the savepoint, for their Intakes too.
                env.setMaxParallelism(10);
            }
            probe.get().limit = LENGTH * (phase + 1) / 3;
            DataStream<Long> input =
                    ScriptedSource.add(
                                    env,
                                    Types.LONG,
                                    new long[] {LENGTH / 4, LENGTH / 4, LENGTH / 4, LENGTH / 4},
                                    (script, step, out) -> {
                                        if (4 * step >= probe.get().limit) {
                                            return false;
                                        }
                                        out.collect(4 * step + script);
                                        return true;
                                    })
                            .uid("source");
            SingleOutputStreamOperator<Long> counts =
                    Collectives.on(
                                    input.keyBy(record -> record % KEYS, Types.LONG),
                                    Rounds.count(2))
                            .withKeyedState(Types.LONG)
                            .process(new Counter(probe))
                            .uid("counter");
            Results<Long> results =
                    Results.of(
                            chaining.equals("result") ? counts.disableChaining() : counts,
                            "results");
            JobID job = CLUSTER.submit(env, savepoint);
            if (phase < 2) {
                CLUSTER.awaitWhileRunning(
                        job, () -> probe.get().restarted && results.size() > LENGTH / 6);
                savepoint = CLUSTER.stop(job, directory, false);
            } else {
                CLUSTER.await(job);
            }
            all.addAll(results.all());
        }
        assertThat(probe.get().failures).hasValue(1);
        assertThat(all.stream().sorted().toList())
                .isEqualTo(LongStream.range(0, LENGTH).boxed().toList());
    }

    @Tag("long")
    @ParameterizedTest
    @CsvSource({
        "hashmap, chained",
        "rocksdb, chained",
        "hashmap, job",
        "rocksdb, result",
        "hashmap, result"
    })
    void soTheyAreInTheOtherCombinations(String backend, String chaining) throws Exception {
        countsAreExactThroughAFailureAndRescaling(backend, chaining);
    }

    /** Writes each step's number to its keys, and fails soon after every start. */
    private static final class Stepper
            implements IterationFunction<Long, Integer, Integer>, CheckpointListener {
        static final int FAILURES = 30;

        private final Shared<Probe> probe;
        private int checkpoints;
        private boolean fails;

        Stepper(Shared<Probe> probe) {
            this.probe = probe;
        }

        @Override
        public Integer initialize(Iterable<Long> keys, RoundContext context) {
            return 0;
        }

        /** The state is how often a key was not at the loop's step. */
        @Override
        public Integer step(Integer strays, Iterable<Long> keys, RoundContext context)
                throws IOException {
            fails = context.communicator().rank() == 0;
            for (long key : keys) {
                ValueState<Long> steps = context.keyedState(key, COUNT);
                strays += Objects.requireNonNullElse(steps.value(), 0L) == context.step() ? 0 : 1;
                steps.update(context.step() + 1L);
            }
            return strays;
        }

        @Override
        public boolean isConverged(Integer strays) {
            return probe.get().failures.get() == FAILURES;
        }

        @Override
        public void finish(
                Integer strays, Iterable<Long> keys, RoundContext context, Collector<Integer> out) {
            out.collect(strays);
        }

        @Override
        public void notifyCheckpointComplete(long checkpoint) {
            if (fails && ++checkpoints == 2 && probe.get().failures.get() < FAILURES) {
                probe.get().failures.incrementAndGet();
                throw new IllegalStateException("Injected failure");
            }
        }
    }

    /** A loop runs on at once, while the barrier is still on its way to the other task. */
    @Tag("long")
    @Test
    void withoutChainingEveryCheckpointHasTheKeyedStateOfItsOwnStep() throws Exception {
        StreamExecutionEnvironment env =
                TestCluster.environment(
                        4,
                        UNCHAINED,
                        "execution.checkpointing.interval=10 ms",
                        "restart-strategy.type=fixed-delay",
                        "restart-strategy.fixed-delay.attempts=" + Stepper.FAILURES,
                        "restart-strategy.fixed-delay.delay=1 ms");
        Shared<Probe> probe = new Shared<>(new Probe());
        Results<Integer> strays =
                Results.of(
                        Collectives.on(
                                        env.fromSequence(1, KEYS).keyBy(key -> key, Types.LONG),
                                        Rounds.endOfInput())
                                .withKeyedState(Types.LONG)
                                .iterate(Integer.MAX_VALUE, new Stepper(probe)));
        CLUSTER.run(env);
        assertThat(probe.get().failures).hasValue(Stepper.FAILURES);
        assertThat(strays.all()).containsExactly(0, 0, 0, 0);
    }

    /** Counts its records' keys in each of three steps, and lists them at the end. */
    private static final class Visits implements IterationFunction<Long, Integer, String> {
        private final MapStateDescriptor<Integer, Long> bySteps =
                new MapStateDescriptor<>("visits", Types.INT, Types.LONG);
        private final ValueStateDescriptor<Long> brief =
                new ValueStateDescriptor<>("brief", Types.LONG);

        Visits() {
            brief.enableTimeToLive(StateTtlConfig.newBuilder(Duration.ofMillis(1)).build());
        }

        @Override
        public Integer initialize(Iterable<Long> records, RoundContext context) throws Exception {
            for (long key : records) {
                context.keyedState(key, brief).update(key);
                while (context.keyedState(key, brief).value() != null) {
                    Thread.onSpinWait();
                }
            }
            return 0;
        }

        @Override
        public Integer step(Integer state, Iterable<Long> records, RoundContext context)
                throws Exception {
            for (long key : records) {
                context.keyedState(key, bySteps).put(context.step(), key);
            }
            return state;
        }

        @Override
        public boolean isConverged(Integer state) {
            return false;
        }

        @Override
        public void finish(
                Integer state, Iterable<Long> records, RoundContext context, Collector<String> out)
                throws Exception {
            // RocksDB reads them only now, when another key is the current one.
            Map<Long, Iterable<Long>> values = new HashMap<>();
            context.forEachKey(
                    bySteps,
                    (Long key, MapState<Integer, Long> visits) -> values.put(key, visits.values()));
            values.forEach(
                    (key, visits) ->
                            out.collect(key + ":" + IterableUtils.toStream(visits).toList()));
            context.output(ROUNDS, context.round());
        }
    }

    @Test
    void aLoopListsItsKeysOnRocksDbAndItsStateExpires() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(3, "state.backend.type=rocksdb");
        SingleOutputStreamOperator<String> visits =
                Collectives.on(
                                env.fromSequence(1, 20).keyBy(key -> key, Types.LONG),
                                Rounds.endOfInput())
                        .withKeyedState(Types.LONG)
                        .iterate(3, new Visits());
        Results<String> results = Results.of(visits);
        Results<Long> rounds = Results.of(visits.getSideOutput(ROUNDS));
        CLUSTER.run(env);
        assertThat(results.all())
                .containsExactlyInAnyOrderElementsOf(
                        LongStream.rangeClosed(1, 20)
                                .mapToObj(key -> key + ":" + List.of(key, key, key))
                                .toList());
        assertThat(rounds.all()).containsExactly(0L, 0L, 0L);
    }

    /** As a Table's job, which has only what its sinks read. */
    @Test
    void bothOfTwoGroupsHaveTheirStateInAJobThatReadsOnlyOne() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2, UNCHAINED);
        Shared<Probe> probe = new Shared<>(new Probe());
        probe.get().failures.set(1);
        Supplier<CollectiveStream<Long>> group =
                () ->
                        Collectives.on(
                                        env.fromSequence(0, 199)
                                                .keyBy(record -> record % KEYS, Types.LONG),
                                        Rounds.count(9))
                                .withKeyedState(Types.LONG);
        Results<Long> results =
                Results.of(
                        group.get()
                                .connect(group.get())
                                .process(new Counter(probe), new Counter(probe))
                                .second());
        List<Transformation<?>> all = env.getTransformations();
        all.subList(0, all.size() - 1).clear();
        CLUSTER.run(env);
        assertThat(results.all())
                .containsExactlyInAnyOrderElementsOf(LongStream.range(0, 200).boxed().toList());
    }

    @Test
    void keyedStateAddsNoTaskAndIsRefusedWhereItCannotWork() {
        Function<Boolean, Integer> tasks =
                keyed -> {
                    StreamExecutionEnvironment env =
                            TestCluster.environment(2, "pipeline.auto-generate-uids=false");
                    CollectiveStream<Long> stream =
                            Collectives.on(env.fromSequence(1, 9).uid("source"), Rounds.count(1));
                    (keyed ? stream.withKeyedState(Types.LONG) : stream)
                            .iterate(1, new Visits())
                            .uid("loop")
                            .setParallelism(3)
                            .setMaxParallelism(7)
                            .slotSharingGroup("own");
                    return env.getStreamGraph().getJobGraph().getNumberOfVertices();
                };
        assertThat(tasks.apply(true)).isEqualTo(tasks.apply(false));
        CollectiveStream<Long> stream =
                Collectives.on(TestCluster.environment(2).fromSequence(1, 9), Rounds.count(1));
        assertThatThrownBy(() -> stream.withKeyedState(Types.LONG).allReduce(Long::sum))
                .hasMessageContaining("not on allReduce");
        assertThatThrownBy(
                        () ->
                                stream.withKeyedState(Types.PRIMITIVE_ARRAY(Types.INT))
                                        .iterate(1, new Visits()))
                .hasMessageContaining("cannot be used as key");
    }
}
