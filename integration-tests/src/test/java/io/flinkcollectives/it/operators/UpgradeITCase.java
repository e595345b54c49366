package io.flinkcollectives.it.operators;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.Ranked;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.util.Collector;
import org.apache.flink.util.IterableUtils;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A job that changes between a savepoint and its restore is right, or refused by name. */
class UpgradeITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(1, 3);

    @TempDir Path directory;
    private Stages stages;

    @BeforeEach
    void begin() {
        stages = new Stages(CLUSTER, directory);
    }

    private static CollectiveStream<Long> windows(DataStream<Long> input, long millis) {
        return Collectives.on(input, Rounds.eventTime(Duration.ofMillis(millis)));
    }

    private static Stages.Job sums(boolean plain, long millis) {
        return input ->
                plain
                        ? input.windowAll(TumblingEventTimeWindows.of(Duration.ofMillis(millis)))
                                .reduce(Long::sum)
                        : windows(input, millis).allReduce(Long::sum);
    }

    @ParameterizedTest
    @CsvSource({"10, 40", "40, 10", "30, 20"})
    void pendingWindowsKeepTheirBoundsAsFlinksDo(long before, long after) throws Exception {
        List<List<String>> results = new ArrayList<>();
        for (boolean plain : new boolean[] {true, false}) {
            Stages job = new Stages(CLUSTER, directory);
            job.record(1, 1).record(2, 11).record(4, 21).record(8, 31).stop(1, sums(plain, before));
            job.record(16, 25).watermark(29).record(32, 95).watermark(70);
            results.add(job.finish(1, sums(plain, after)));
        }
        assertThat(results.get(1)).isNotEmpty().containsExactlyInAnyOrderElementsOf(results.get(0));
    }

    @Test
    void aSavepointBeginsEventTimeAfresh() throws Exception {
        stages.record(1, 4_000_000_000_000L).watermark(3_999_999_999_999L).stop(1, sums(false, 10));
        assertThat(stages.record(16, 1).watermark(20).record(32, 31).finish(1, sums(false, 10)))
                .containsExactly("16@9", "32@39", "1@4000000000009");
    }

    @Test
    void aDrainedJobGoesOnInTimeAndInCounts() throws Exception {
        assertThat(stages.record(1, 1).drain(1, sums(false, 10))).containsExactly("1@9");
        assertThat(stages.record(2, 2).finish(1, sums(false, 10))).containsExactly("2@9");

        Stages counts = new Stages(CLUSTER, directory);
        Stages.Job pairs = input -> Collectives.on(input, Rounds.count(2)).allReduce(Long::sum);
        assertThat(counts.records(1, 4).drain(1, pairs)).containsExactly("3@2", "3@3");
        assertThat(counts.records(4, 8).finish(1, pairs)).containsExactly("9@5", "13@7");
    }

    @Test
    void foldsAndRecordsAreNotTakenForEachOther() throws Exception {
        Stages.Job gather = input -> windows(input, 10).allGather();
        stages.records(1, 4).stop(1, sums(false, 10));
        assertThatThrownBy(() -> stages.finish(1, gather))
                .hasStackTraceContaining(
                        "hold the partial results of a ReduceFunction, but the job now needs"
                                + " records");
        assertThatThrownBy(
                        () -> stages.finish(1, input -> windows(input, 10).allReduce(new Count())))
                .hasStackTraceContaining("needs the accumulators of an AggregateFunction");

        assertThat(stages.drain(1, sums(false, 10))).containsExactly("6@9");
        assertThat(stages.records(4, 6).stop(1, gather)).isEmpty();
        assertThatThrownBy(() -> stages.finish(1, sums(false, 10)))
                .hasStackTraceContaining("hold records, but");
        assertThat(stages.finish(1, input -> windows(input, 10).scan(Long::sum)))
                .containsExactly("4@4", "9@5");
    }

    @Test
    void recordsThatARootDroppedAreMissed() throws Exception {
        stages.records(1, 5).stop(2, input -> windows(input.rebalance(), 10).broadcast(0));
        assertThatThrownBy(
                        () ->
                                stages.finish(
                                        2, input -> windows(input.rebalance(), 10).broadcast(1)))
                .hasStackTraceContaining(
                        "hold the records of the root 0, but the job now needs the records of the"
                                + " root 1");
    }

    @Test
    void anotherCountCutsPendingRecordsAnew() throws Exception {
        stages.records(1, 6)
                .stop(1, input -> Collectives.on(input, Rounds.count(9)).scan(Long::sum));
        assertThat(
                        stages.records(6, 7)
                                .finish(
                                        1,
                                        input ->
                                                Collectives.on(input, Rounds.count(2))
                                                        .scan(Long::sum)))
                .map(result -> result.split("@", -1)[0])
                .containsExactly("1", "3", "3", "7", "5", "11");
    }

    /** Counts the distinct remainders, which is right only if each is on one rank. */
    private static SingleOutputStreamOperator<Long> distinct(
            DataStream<Long> keyed, Rounds<? super Long> rounds) {
        return Collectives.on(keyed, rounds)
                .process(
                        (records, context, out) -> {
                            Set<Long> keys = new HashSet<>();
                            records.forEach(value -> keys.add(value % 20));
                            out.collect(
                                    context.communicator()
                                            .allReduce((long) keys.size(), Ops.sum()));
                        },
                        Types.LONG);
    }

    @ParameterizedTest
    @ValueSource(strings = {"keyBy", "custom", "union"})
    void pendingRecordsMoveWithTheirKeys(String partitioning) throws Exception {
        KeySelector<Long, Long> key = value -> value % 20;
        UnaryOperator<DataStream<Long>> keyed =
                input ->
                        switch (partitioning) {
                            case "keyBy" -> input.keyBy(key);
                            case "custom" ->
                                    input.partitionCustom(
                                            (value, size) -> (int) (value % size), key);
                            default ->
                                    input.keyBy(key)
                                            .union(input.keyBy(key), input.filter(value -> false));
                        };
        Rounds<? super Long> rounds =
                switch (partitioning) {
                    case "keyBy" -> Rounds.eventTime(Duration.ofDays(1));
                    case "custom" -> Rounds.count(1_000);
                    default -> Rounds.<Long>until(value -> false);
                };
        Stages.Job job = input -> distinct(keyed.apply(input), rounds);
        stages.records(0, 40).stop(2, job);
        assertThat(stages.records(40, 80).finish(3, job))
                .hasSize(3)
                .allMatch(result -> result.startsWith("20@"));
    }

    @Test
    void pendingRecordsFollowANewKey() throws Exception {
        stages.records(0, 40)
                .stop(3, input -> distinct(input.keyBy(value -> value), Rounds.endOfInput()));
        assertThat(
                        stages.records(40, 80)
                                .finish(
                                        3,
                                        input ->
                                                distinct(
                                                        input.keyBy(value -> value % 20),
                                                        Rounds.endOfInput())))
                .containsExactly("20@79", "20@79", "20@79");
    }

    @Test
    void mergedFoldsMakeNoLongerRounds() throws Exception {
        Stages.Job job =
                input ->
                        Collectives.on(input.rebalance(), Rounds.count(10))
                                .preAggregate(new Count())
                                .allGather();
        stages.records(0, 27).stop(3, job);
        assertThat(stages.finish(1, job)).hasSize(3).allMatch(result -> result.startsWith("9@"));
    }

    @Test
    void aBroadcastInputRefusesAnotherParallelism() throws Exception {
        Stages.Job job = input -> distinct(input.broadcast(), Rounds.endOfInput());
        stages.records(0, 10).stop(2, job);
        assertThatThrownBy(() -> stages.finish(3, job))
                .hasStackTraceContaining("pending records of a broadcast input");
        assertThat(stages.finish(2, job)).containsExactly("20@9", "20@9");
    }

    @Test
    void theBestOfAnotherKAreNotEnough() throws Exception {
        IntFunction<Stages.Job> top =
                k -> input -> Recipes.topK(input, Rounds.count(99), k, Long::compare);
        stages.records(0, 10).stop(1, top.apply(2));
        assertThatThrownBy(() -> stages.finish(1, top.apply(5)))
                .hasStackTraceContaining("accumulators of topK(2)");
    }

    @Test
    void theShuffleRouteNumbersItsRoundsAndKeepsItsTotalOverADrain() throws Exception {
        Stages shuffled = new Stages(CLUSTER, directory, "collectives.route=shuffle");
        Function<DataStream<Long>, CollectiveStream<Long>> whole =
                input -> Collectives.on(input, Rounds.endOfInput());
        Stages.Job gather = input -> whole.apply(input).withOrigin().allGather();
        shuffled.record(7, 1).drain(1, input -> whole.apply(input).cumulative().scan(Long::sum));
        assertThat(shuffled.record(8, 2).finish(1, gather))
                .containsExactly(new Ranked<>(1, 0, 8L) + "@2");
        assertThat(shuffled.finish(1, input -> whole.apply(input).cumulative().scan(Long::sum)))
                .containsExactly("15@2");
    }

    @Test
    void foldsOfKeyedInputOnlyMerge() throws Exception {
        Stages.Job job =
                input ->
                        Collectives.on(input.keyBy(value -> value), Rounds.endOfInput())
                                .preAggregate(new Count())
                                .allGather();
        stages.records(0, 40).stop(2, job);
        assertThatThrownBy(() -> stages.finish(3, job))
                .hasStackTraceContaining("cannot follow its keys");
        assertThat(stages.finish(1, job)).containsExactly("40@39");
    }

    @Test
    void aLoopsRecordsMoveWithTheirKeysAndOnlyALoopGoesOnWithThem() throws Exception {
        Shared<AtomicBoolean> mayEnd = new Shared<>(new AtomicBoolean());
        Shared<AtomicBoolean> stepped = new Shared<>(new AtomicBoolean());
        UnaryOperator<DataStream<Long>> keyed =
                input ->
                        input.filter(
                                        value -> {
                                            if (value == 41) {
                                                await().untilTrue(stepped.get());
                                            }
                                            return value < 40;
                                        })
                                .setParallelism(1)
                                .disableChaining()
                                .keyBy(value -> value % 20);
        Stages.Job loop =
                input ->
                        windows(keyed.apply(input), 40)
                                .iterate(Integer.MAX_VALUE, new DistinctLoop(stepped, mayEnd));
        stages.records(0, 40).watermark(39).records(41, 42).stop(2, loop);
        mayEnd.get().set(true);
        assertThat(stages.finish(3, loop)).containsExactly("20@39", "20@39", "20@39");
        assertThatThrownBy(
                        () -> stages.finish(2, input -> windows(keyed.apply(input), 40).barrier()))
                .hasStackTraceContaining("holds a loop in the middle of its steps");
    }

    private record DistinctLoop(Shared<AtomicBoolean> stepped, Shared<AtomicBoolean> mayEnd)
            implements IterationFunction<Long, Integer, Long> {
        @Override
        public Integer initialize(Iterable<Long> records, RoundContext context) {
            return 0;
        }

        @Override
        public Integer step(Integer state, Iterable<Long> records, RoundContext context) {
            stepped.get().set(true);
            return state;
        }

        @Override
        public boolean isConverged(Integer state) {
            return mayEnd.get().get();
        }

        @Override
        public void finish(
                Integer state, Iterable<Long> records, RoundContext context, Collector<Long> out) {
            long own = IterableUtils.toStream(records).map(value -> value % 20).distinct().count();
            out.collect(context.communicator().allReduce(own, Ops.sum()));
        }
    }

    private static final class Count implements AggregateFunction<Long, Long, Long> {
        @Override
        public Long createAccumulator() {
            return 0L;
        }

        @Override
        public Long add(Long value, Long count) {
            return count + 1;
        }

        @Override
        public Long merge(Long left, Long right) {
            return left + right;
        }

        @Override
        public Long getResult(Long count) {
            return count;
        }
    }
}
