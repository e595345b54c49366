package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.it.support.Committed;
import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.RunningJob;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.ConnectedCollectiveStreams;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.RoundResult;
import io.flinkcollectives.streaming.Rounds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.eventtime.Watermark;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.OutputTag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sliding and empty windows, the watermark behind pending records, and the recipes' rounds. */
class WindowsITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(2, 2);

    private static final Duration TEN = Duration.ofMillis(10);
    private static final long IDLE = Long.MIN_VALUE;

    @TempDir Path directory;

    /** How many steps may be played. */
    private final Shared<AtomicInteger> limit = new Shared<>(new AtomicInteger(Integer.MAX_VALUE));

    /** Plays on one subtask. A record is its own timestamp, and a negative step is a watermark. */
    private DataStream<Long> play(StreamExecutionEnvironment env, long... steps) {
        Shared<AtomicInteger> allowed = limit;
        return ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {steps.length},
                        (script, index, out) -> {
                            long step = steps[(int) index];
                            if (index >= allowed.get().get()) {
                                return false;
                            }
                            if (step == IDLE) {
                                out.markIdle();
                            } else if (step < 0) {
                                out.emitWatermark(new Watermark(-step));
                            } else {
                                out.collect(step, step);
                            }
                            return true;
                        })
                .setParallelism(1)
                .uid("source");
    }

    private static Committed<RoundResult<List<Long>>> commit(
            Committed<RoundResult<List<Long>>> to, DataStream<Long> input, Rounds<Object> rounds) {
        return to.collect(
                Recipes.topK(Collectives.on(input.rebalance(), rounds), 9, Long::compare)
                        .uid("top"),
                "results");
    }

    @Test
    void aGroupBehindAPartitionerHasTheJobsParallelism() {
        StreamExecutionEnvironment env = TestCluster.environment(3);
        DataStream<Long> one = env.fromData(1L, 2L);
        for (String mode : List.of("STREAMING", "BATCH")) {
            env.configure(TestCluster.configuration("execution.runtime-mode=" + mode));
            Map<DataStream<Long>, Integer> sizes =
                    Map.of(
                            one.rebalance(),
                            3,
                            one.keyBy(value -> value, Types.LONG),
                            3,
                            one.union(one.shuffle()),
                            3,
                            one,
                            1,
                            one.forward(),
                            1);
            for (DataStream<Long> input : sizes.keySet()) {
                int size = sizes.get(input);
                assertThat(
                                Stream.of(
                                        Collectives.on(input, Rounds.endOfInput()).allGather(),
                                        Recipes.sort(input, Long::compare),
                                        Recipes.topK(input, 1, Long::compare)))
                        .allMatch(result -> result.getParallelism() == size);
            }
        }
    }

    @Test
    void recipesSayTheirRoundAndWindowAndPassLateRecordsOn() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2, "pipeline.generic-types=false");
        OutputTag<Long> tag = new OutputTag<>("late") {};
        CollectiveStream<Long> group =
                Collectives.on(
                                play(env, 4, 2, -9, 3, 25).global(),
                                Rounds.eventTime(TEN).includingEmpty())
                        .sideOutputLateData(tag);
        Map<SingleOutputStreamOperator<?>, List<String>> expected =
                Map.of(
                        Recipes.sort(group, Long::compare),
                                List.of(
                                        "round 0 [0, 10): 2",
                                        "round 0 [0, 10): 4",
                                        "round 2 [20, 30): 25"),
                        Recipes.zipWithIndex(group.cumulative()),
                                List.of(
                                        "round 0 [0, 10): (4,0)",
                                        "round 0 [0, 10): (2,1)",
                                        "round 2 [20, 30): (25,2)"),
                        Recipes.topK(group, 1, Long::compare),
                                List.of(
                                        "round 0 [0, 10): [4]",
                                        "round 1 [10, 20): []",
                                        "round 2 [20, 30): [25]"),
                        Recipes.quantiles(group, 0),
                                List.of(
                                        "round 0 [0, 10): [2.0]",
                                        "round 1 [10, 20): [NaN]",
                                        "round 2 [20, 30): [25.0]"),
                        Recipes.meanAndVariance(group),
                                List.of(
                                        "round 0 [0, 10): Moments[count=2, mean=3.0, variance=1.0]",
                                        "round 1 [10, 20): Moments[count=0, mean=NaN,"
                                                + " variance=NaN]",
                                        "round 2 [20, 30): Moments[count=1, mean=25.0,"
                                                + " variance=0.0]"));
        List<Runnable> checks = new ArrayList<>();
        expected.forEach(
                (recipe, lines) -> {
                    Results<?> results = Results.of(recipe);
                    Results<Long> late = Results.of(recipe.getSideOutput(tag));
                    checks.add(
                            () ->
                                    assertThat(results.all())
                                            .map(Object::toString)
                                            .containsExactlyInAnyOrderElementsOf(lines));
                    checks.add(() -> assertThat(late.all()).containsExactly(3L));
                });
        CLUSTER.run(env);
        checks.forEach(Runnable::run);
    }

    @ParameterizedTest
    @ValueSource(ints = {10, 3, 25})
    void behindAShuffleTheSameRecordsAreLateAsInFlinksWindows(int slide) throws Exception {
        Random random = new Random(slide);
        long[] steps = new long[3_000];
        Arrays.setAll(steps, i -> i % 3 == 0 ? -(i + 100) : i + 85 + random.nextInt(30));
        StreamExecutionEnvironment env = TestCluster.environment(3);
        OutputTag<Long> tag = new OutputTag<>("late") {};
        DataStream<Long> input = play(env, steps);
        SingleOutputStreamOperator<Long> plain =
                input.windowAll(SlidingEventTimeWindows.of(TEN, Duration.ofMillis(slide)))
                        .sideOutputLateData(tag)
                        .reduce(Long::sum);
        Results<Long> sums = Results.of(plain);
        Results<Long> late = Results.of(plain.getSideOutput(tag));
        Map<Results<Long>, Results<Long>> twins = new HashMap<>();
        for (DataStream<Long> shuffled :
                List.of(input.global(), input.rebalance(), input.keyBy(time -> time, Types.LONG))) {
            SingleOutputStreamOperator<Long> ours =
                    Collectives.on(shuffled, Rounds.sliding(TEN, Duration.ofMillis(slide)))
                            .sideOutputLateData(tag)
                            .reduce(Long::sum, 0);
            twins.put(Results.of(ours), sums);
            twins.put(Results.of(ours.getSideOutput(tag)), late);
        }
        CLUSTER.run(env);
        assertThat(late.size()).isGreaterThan(100);
        twins.forEach(
                (ours, twin) ->
                        assertThat(ours.all()).containsExactlyInAnyOrderElementsOf(twin.all()));
    }

    @Test
    void aRecordBetweenWindowsIsLateOnlyBehindTheWatermark() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(1);
        OutputTag<Long> tag = new OutputTag<>("late") {};
        SingleOutputStreamOperator<Long> sums =
                Collectives.on(
                                play(env, 1, 5, -3, 4, -6, 6, 7, 2, 11),
                                Rounds.sliding(Duration.ofMillis(3), TEN))
                        .sideOutputLateData(tag)
                        .allReduce(Long::sum);
        Results<Long> results = Results.of(sums);
        Results<Long> late = Results.of(sums.getSideOutput(tag));
        CLUSTER.run(env);
        assertThat(results.all()).containsExactly(1L, 11L);
        assertThat(late.all()).containsExactly(6L, 2L);
    }

    @Test
    void aJumpOfYearsIsSavedAndRescaledWithEachEmptyWindowOnce() throws Exception {
        Committed<RoundResult<List<Long>>> results = new Committed<>();
        limit.get().set(2);
        String savepoint = null;
        for (int parallelism : new int[] {2, 3}) {
            StreamExecutionEnvironment env =
                    TestCluster.environment(parallelism, "execution.checkpointing.interval=50 ms");
            commit(
                    results,
                    play(env, 0, -Duration.ofDays(10_000).toMillis(), 1),
                    Rounds.sliding(TEN.multipliedBy(2), TEN).includingEmpty());
            int before = results.entries().size();
            JobID job = CLUSTER.submit(env, savepoint);
            CLUSTER.awaitWhileRunning(job, () -> results.entries().size() > before + 100);
            savepoint = CLUSTER.stop(job, directory, false);
        }
        List<Committed.Entry<RoundResult<List<Long>>>> entries = results.entries();
        assertThat(IntStream.range(0, entries.size()))
                .allMatch(
                        i ->
                                entries.get(i)
                                        .value()
                                        .equals(
                                                new RoundResult<>(
                                                        i,
                                                        new TimeWindow(10L * i - 10, 10L * i + 10),
                                                        i < 2 ? List.of(0L) : List.of())));
        assertThat(entries).noneMatch(Committed.Entry::isLate);
    }

    @Test
    void theClocksEmptyWindowsGoOnThroughAFailoverAndASavepoint() throws Exception {
        Committed<RoundResult<List<Long>>> results = new Committed<>();
        limit.get().set(2);
        String savepoint = null;
        for (int parallelism : new int[] {3, 2}) {
            StreamExecutionEnvironment env =
                    TestCluster.environment(
                            parallelism,
                            "execution.checkpointing.interval=20 ms",
                            "restart-strategy.type=fixed-delay",
                            "restart-strategy.fixed-delay.delay=30 ms");
            commit(results, play(env, 7, -7, 8), Rounds.processingTime(TEN).includingEmpty());
            try (RunningJob job = new RunningJob(CLUSTER, env, savepoint)) {
                int before = results.entries().size();
                job.await(() -> results.entries().size() > before + 5);
                if (savepoint == null) {
                    job.interrupt("Conductor", 0);
                }
                int after = results.entries().size();
                job.await(() -> results.entries().size() > after + 20);
                savepoint = CLUSTER.stop(job.id(), directory, false);
            }
        }
        List<RoundResult<List<Long>>> rounds =
                results.entries().stream().map(Committed.Entry::value).toList();
        long first = rounds.get(0).windowStart;
        assertThat(IntStream.range(0, rounds.size()))
                .allMatch(
                        i ->
                                rounds.get(i)
                                        .equals(
                                                new RoundResult<>(
                                                        i,
                                                        new TimeWindow(
                                                                first + 10L * i,
                                                                first + 10L * i + 10),
                                                        i == 0 ? List.of(7L) : List.of())));
        assertThat(results.entries()).noneMatch(Committed.Entry::isLate);
    }

    @Test
    void panesAreRefusedForOtherWindows() throws Exception {
        Committed<RoundResult<List<Long>>> results = new Committed<>();
        Function<Rounds<Object>, StreamExecutionEnvironment> job =
                rounds -> {
                    StreamExecutionEnvironment env = TestCluster.environment(2);
                    commit(results, play(env, 5, -9, 30), rounds);
                    return env;
                };
        limit.get().set(2);
        JobID first = CLUSTER.submit(job.apply(Rounds.sliding(TEN.multipliedBy(3), TEN)));
        CLUSTER.awaitWhileRunning(first, () -> results.watermarks().equals(List.of(9L, 9L)));
        String savepoint = CLUSTER.stop(first, directory, false);
        for (Rounds<Object> other :
                List.of(Rounds.sliding(TEN.multipliedBy(2), TEN), Rounds.eventTime(TEN))) {
            assertThatThrownBy(() -> CLUSTER.await(CLUSTER.submit(job.apply(other), savepoint)))
                    .hasStackTraceContaining("for sliding windows of 30 ms, one every 10 ms")
                    .hasStackTraceContaining("stop it with --drain");
        }
    }

    /** The record 50 waits on rank 0 for its round, and then comes out of rank 1. */
    @Test
    void theWatermarkWaitsForAnotherRanksRecordThoughTheInputIsIdle() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2);
        CollectiveStream<Long> group =
                Collectives.on(play(env, 50, -90, IDLE, 95).global(), Rounds.endOfInput());
        DataStream<Long> moved = group.gather(1);
        DataStream<Long> ahead =
                ScriptedSource.add(env, Types.LONG, new long[] {1}, (script, index, out) -> true);
        Committed<Long> watched = new Committed<Long>().collect(moved, "watched");
        Results<Long> results = Results.of(moved.union(ahead));
        // A reduction keeps no record's timestamp, so its idleness shows that the input's has come.
        Committed<Long> idle =
                new Committed<Long>().collect(group.allReduce(Long::sum).union(ahead), "idle");
        limit.get().set(3);
        JobID job = CLUSTER.submit(env);
        CLUSTER.awaitWhileRunning(job, () -> watched.watermarks().equals(List.of(49L, 49L)));
        CLUSTER.awaitWhileRunning(job, () -> idle.watermarks().get(1) == Long.MAX_VALUE);
        limit.get().set(4);
        CLUSTER.await(job);
        assertThat(results.entries().get(1))
                .extracting(Results.Entry::timestamp)
                .containsExactly(50L, 95L);
        assertThat(results.entries().get(1)).allMatch(entry -> entry.watermark() < 50);
    }

    @Test
    void lateRecordsThatAreAlwaysPendingDoNotStopTheWatermark() throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(1);
        // Each round ends with the first record of a step, so the second is left pending.
        DataStream<Long> input =
                ScriptedSource.add(
                        env,
                        Types.LONG,
                        new long[] {Long.MAX_VALUE},
                        (script, index, out) -> {
                            out.collect(1L, 0);
                            out.collect(0L, 0);
                            out.emitWatermark(new Watermark(index));
                            return true;
                        });
        Committed<Long> watched =
                new Committed<Long>()
                        .collect(
                                Collectives.on(input, Rounds.<Long>until(value -> value == 1))
                                        .barrier()
                                        .filter(value -> false),
                                "watched");
        JobID job = CLUSTER.submit(env);
        CLUSTER.awaitWhileRunning(job, () -> watched.watermarks().get(0) > 100);
        CLUSTER.cancel(job);
    }

    @ParameterizedTest
    @ValueSource(strings = {"direct", "shuffle"})
    void twoGroupsKeepEachOthersTimestamps(String route) throws Exception {
        StreamExecutionEnvironment env = TestCluster.environment(2, "collectives.route=" + route);
        ConnectedCollectiveStreams.Outputs<Long, Long> swapped =
                Collectives.on(
                                ScriptedSource.add(
                                        env,
                                        Types.LONG,
                                        new long[] {20, 9},
                                        RoundKind.script(Kit.LONG)),
                                Rounds.endOfInput())
                        .connect(Collectives.on(play(env, 3, 1, -70, 80), Rounds.endOfInput()))
                        .allGather();
        Results<Long> first = Results.of(swapped.first());
        Results<Long> second = Results.of(swapped.second());
        CLUSTER.run(env);
        assertThat(first.entries().get(1))
                .extracting(Results.Entry::timestamp)
                .containsExactly(3L, 1L, 80L);
        assertThat(second.entries().get(0))
                .hasSize(29)
                .allMatch(
                        entry ->
                                entry.timestamp() == RoundKind.timestampOf(entry.value())
                                        && entry.timestamp() > entry.watermark());
    }

    @Test
    void onlyRoundsInTimeCanBeEmpty() {
        assertThatThrownBy(() -> Rounds.count(1).includingEmpty())
                .hasMessageContaining("needs rounds in time");
    }
}
