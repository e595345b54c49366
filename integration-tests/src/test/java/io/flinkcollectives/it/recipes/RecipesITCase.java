package io.flinkcollectives.it.recipes;

import static org.apache.flink.util.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.ScriptedSource;
import io.flinkcollectives.it.support.Shared;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.Rounds;
import java.time.Duration;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobID;
import org.apache.flink.api.common.functions.RichMapFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RecipesITCase {
    @RegisterExtension static final TestCluster CLUSTER = new TestCluster(2, 2);
    @RegisterExtension static final TestCluster ONE_SLOT = new TestCluster(1, 1);

    /** Many values are equal in this order, and can still be told apart. */
    private static final Recipes.Order<Long> BY_THOUSANDS = Recipes.Order.by(value -> value / 1000);

    private static final double[] PROBABILITIES = {0, 0.5, 0.99, 1};

    /** What every recipe emitted. */
    private record Outputs(
            Results<Long> sorted,
            Results<Tuple2<Long, Long>> numbered,
            Results<List<Long>> top,
            Results<double[]> quantiles,
            Results<Recipes.Moments> moments) {
        static Outputs of(DataStream<Long> input) {
            return new Outputs(
                    Results.of(Recipes.sort(input, BY_THOUSANDS).uid("sort")),
                    Results.of(Recipes.zipWithIndex(input).uid("zip")),
                    Results.of(Recipes.topK(input, 5, BY_THOUSANDS).uid("top")),
                    Results.of(Recipes.quantiles(input, PROBABILITIES).uid("quantiles")),
                    Results.of(Recipes.meanAndVariance(input).uid("moments")));
        }

        static Outputs of(DataStream<Long> input, Rounds<Object> rounds) {
            return new Outputs(
                    Results.of(Recipes.sort(input, rounds, BY_THOUSANDS)),
                    Results.of(Recipes.zipWithIndex(input, rounds)),
                    Results.of(Recipes.topK(input, rounds, 5, BY_THOUSANDS)),
                    Results.of(Recipes.quantiles(input, rounds, PROBABILITIES)),
                    Results.of(Recipes.meanAndVariance(input, rounds)));
        }

        /**
         * Compares the results of the round from one timestamp up to another to a sequential
         * computation.
         */
        void assertRound(long from, Long stamp, List<Long> records) {
            assertThat(between(from, stamp, sorted))
                    .isEqualTo(records.stream().sorted(BY_THOUSANDS).toList());
            assertThat(between(from, stamp, numbered))
                    .isEqualTo(
                            IntStream.range(0, records.size())
                                    .mapToObj(i -> Tuple2.of(records.get(i), (long) i))
                                    .toList());
            assertThat(at(stamp, top))
                    .containsExactly(
                            records.stream().sorted(BY_THOUSANDS.reversed()).limit(5).toList());

            double[] values = records.stream().mapToDouble(value -> value).sorted().toArray();
            double[] exact =
                    Arrays.stream(PROBABILITIES)
                            .map(
                                    p ->
                                            values.length == 0
                                                    ? Double.NaN
                                                    : values[(int) (p * (values.length - 1))])
                            .toArray();
            assertThat(at(stamp, quantiles)).hasSize(1);
            for (int i = 0; i < exact.length; i++) {
                assertThat(at(stamp, quantiles).get(0)[i])
                        .isCloseTo(exact[i], within(values.length == 0 ? 0 : exact[i] / 1000));
            }

            double mean = Arrays.stream(values).sum() / values.length;
            double variance =
                    Arrays.stream(values).map(value -> (value - mean) * (value - mean)).sum()
                            / values.length;
            assertThat(at(stamp, moments)).hasSize(1);
            Recipes.Moments actual = at(stamp, moments).get(0);
            assertThat(actual.count()).isEqualTo(values.length);
            assertThat(actual.mean()).isCloseTo(mean, within(1e-6));
            assertThat(actual.variance()).isCloseTo(variance, within(1e-3));
        }

        private static <T> List<T> at(Long stamp, Results<T> results) {
            return between(stamp, stamp, results);
        }

        private static <T> List<T> between(Long from, Long to, Results<T> results) {
            List<Results.Entry<T>> entries =
                    results.entries().stream()
                            .flatMap(List::stream)
                            .filter(
                                    entry ->
                                            to == null
                                                    ? entry.timestamp() == null
                                                    : entry.timestamp() >= from
                                                            && entry.timestamp() <= to)
                            .toList();
            assertThat(entries)
                    .noneMatch(entry -> to != null && entry.watermark() >= entry.timestamp());
            return entries.stream().map(Results.Entry::value).toList();
        }
    }

    private static long value(int rank, long step) {
        return new SplittableRandom(rank * 1_000_003L + step)
                .nextLong(step % 2 == 0 ? 1000 : 50_000);
    }

    private static boolean wasPlayed(long value, long step) {
        return IntStream.range(0, 3).anyMatch(rank -> value(rank, step) == value);
    }

    /** Returns the records of these steps, by rank and then by arrival. */
    private static List<Long> records(long[] lengths, long from, long to) {
        return IntStream.range(0, lengths.length)
                .boxed()
                .flatMap(
                        rank ->
                                LongStream.range(from, Math.min(to, lengths[rank]))
                                        .mapToObj(step -> value(rank, step)))
                .toList();
    }

    private static DataStream<Long> source(StreamExecutionEnvironment environment, long[] lengths) {
        return ScriptedSource.add(
                        environment,
                        Types.LONG,
                        lengths,
                        (rank, step, out) -> {
                            out.collect(value(rank, step), step);
                            return true;
                        })
                .setParallelism(lengths.length)
                .uid("source");
    }

    @ParameterizedTest
    @CsvSource({
        "STREAMING, auto, false",
        "STREAMING, tcp, true",
        "BATCH, auto, true",
        "AUTOMATIC, auto, false"
    })
    void coverTheWholeInput(String mode, String link, boolean objectReuse) throws Exception {
        long[] lengths = {40_000, 0, 5_000};
        StreamExecutionEnvironment environment =
                TestCluster.environment(
                        2,
                        "execution.runtime-mode=" + mode,
                        "collectives.link=" + link,
                        "pipeline.object-reuse=" + objectReuse,
                        "pipeline.generic-types=false",
                        "pipeline.auto-generate-uids=false");
        Outputs outputs = Outputs.of(source(environment, lengths));
        (mode.equals("STREAMING") ? CLUSTER : ONE_SLOT).run(environment);
        outputs.assertRound(0, 39_999L, records(lengths, 0, 40_000));
        assertThat(outputs.sorted.entries().stream().flatMap(List::stream))
                .allMatch(entry -> wasPlayed(entry.value(), entry.timestamp()));
        assertThat(outputs.numbered.entries().stream().flatMap(List::stream))
                .allMatch(entry -> wasPlayed(entry.value().f0, entry.timestamp()));
        assertThat(outputs.sorted.byRank())
                .hasSize(3)
                .allSatisfy(range -> assertThat(range.size()).isBetween(13_500, 16_500));
    }

    @ParameterizedTest
    @ValueSource(strings = {"STREAMING", "BATCH"})
    void takeAnEmptyInput(String mode) throws Exception {
        StreamExecutionEnvironment environment =
                TestCluster.environment(1, "execution.runtime-mode=" + mode);
        Outputs outputs = Outputs.of(source(environment, new long[] {0}));
        CLUSTER.run(environment);
        outputs.assertRound(0, null, List.of());
    }

    @Test
    void coverEachWindowAcrossAFailure() throws Exception {
        long[] lengths = {300, 220, 300};
        Shared<AtomicInteger> waiting = new Shared<>(new AtomicInteger());
        Shared<AtomicBoolean> checkpointed = new Shared<>(new AtomicBoolean());
        Shared<AtomicBoolean> failed = new Shared<>(new AtomicBoolean());
        StreamExecutionEnvironment environment =
                TestCluster.environment(
                        3,
                        "pipeline.generic-types=false",
                        TestCluster.RARE_CHECKPOINTS,
                        "restart-strategy.type=fixed-delay",
                        "restart-strategy.fixed-delay.delay=0ms");
        DataStream<Long> input =
                ScriptedSource.add(
                        environment,
                        Types.LONG,
                        lengths,
                        (rank, step, out) -> {
                            if (step == 150 && !checkpointed.get().get()) {
                                waiting.get().updateAndGet(ranks -> ranks | 1 << rank);
                                return false;
                            }
                            checkState(step != 180 || failed.get().getAndSet(true), "injected");
                            out.collect(value(rank, step), step);
                            out.emitWatermark(
                                    new org.apache.flink.api.common.eventtime.Watermark(step - 1));
                            return true;
                        });
        Outputs outputs = Outputs.of(input, Rounds.eventTime(Duration.ofMillis(100)));
        JobID job = CLUSTER.submit(environment);
        CLUSTER.awaitAllTasksRunning(job);
        CLUSTER.awaitWhileRunning(job, () -> waiting.get().get() == 0b111);
        CLUSTER.flink().triggerCheckpoint(job).get();
        checkpointed.get().set(true);
        CLUSTER.await(job);
        assertThat(failed.get()).isTrue();
        for (long start = 0; start < 300; start += 100) {
            outputs.assertRound(start, start + 99, records(lengths, start, start + 100));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"STREAMING", "BATCH"})
    void sortAndNumberAKryoTypeAtAnotherParallelism(String mode) throws Exception {
        long[] lengths = {500, 300};
        StreamExecutionEnvironment environment =
                TestCluster.environment(2, "execution.runtime-mode=" + mode);
        DataStream<BitSet> input =
                source(environment, lengths)
                        .map(value -> BitSet.valueOf(new long[] {value}))
                        .rebalance();
        SingleOutputStreamOperator<BitSet> sorted =
                Recipes.sort(input, Recipes.Order.by(BitSet::cardinality))
                        .setParallelism(3)
                        .name("mine");
        Results<Tuple2<BitSet, Long>> results = Results.of(Recipes.zipWithIndex(sorted));
        assertThat(environment.getStreamGraph(false).getStreamNodes())
                .filteredOn(
                        node ->
                                node.getOperatorName().startsWith("mine")
                                        && node.getParallelism() > 1)
                .hasSizeGreaterThan(1)
                .allMatch(node -> node.getParallelism() == 3);
        CLUSTER.run(environment);
        assertThat(results.all())
                .extracting(result -> result.f0.cardinality())
                .isEqualTo(records(lengths, 0, 500).stream().map(Long::bitCount).sorted().toList());
        assertThat(results.all())
                .extracting(result -> result.f1)
                .isEqualTo(LongStream.range(0, 800).boxed().toList());
    }

    @Test
    void sortSaysWhatToSetWhereItCannotRun() {
        DataStream<Long> batch =
                TestCluster.environment(2, "execution.runtime-mode=BATCH").fromSequence(0, 1);
        assertThatThrownBy(() -> Recipes.sort(batch, Rounds.count(1), Long::compare))
                .hasMessageContaining("execution.runtime-mode");
        DataStream<Long> shuffled =
                TestCluster.environment(2, "collectives.route=shuffle").fromSequence(0, 1);
        assertThatThrownBy(() -> Recipes.sort(shuffled, Long::compare))
                .hasMessageContaining("collectives.route");
    }

    /** With {@code -Dtest.heap=512m}, the input is twice the heap. */
    @Tag("long")
    @Timeout(900)
    @ParameterizedTest
    @ValueSource(strings = {"STREAMING", "BATCH"})
    void sortSpills(String mode) throws Exception {
        long perRank = Math.max(1 << 30, Runtime.getRuntime().maxMemory() / 4) / 1024 / 2;
        StreamExecutionEnvironment environment =
                TestCluster.environment(2, "execution.runtime-mode=" + mode);
        DataStream<Tuple2<Long, byte[]>> input =
                source(environment, new long[] {perRank, perRank})
                        .map(
                                value -> Tuple2.of(value, new byte[1024]),
                                Types.TUPLE(Types.LONG, TypeInformation.of(byte[].class)));
        Shared<long[][]> lastAndCount = new Shared<>(new long[2][2]);
        Recipes.sort(input, Recipes.Order.by(record -> record.f0))
                .map(
                        new RichMapFunction<Tuple2<Long, byte[]>, Boolean>() {
                            @Override
                            public Boolean map(Tuple2<Long, byte[]> record) {
                                long[] seen =
                                        lastAndCount
                                                .get()[
                                                getRuntimeContext()
                                                        .getTaskInfo()
                                                        .getIndexOfThisSubtask()];
                                checkState(seen[0] <= record.f0, "out of order");
                                seen[0] = record.f0;
                                seen[1]++;
                                return true;
                            }
                        })
                .setParallelism(2);
        CLUSTER.run(environment);
        assertThat(lastAndCount.get()[0][1] + lastAndCount.get()[1][1]).isEqualTo(2 * perRank);
    }
}
