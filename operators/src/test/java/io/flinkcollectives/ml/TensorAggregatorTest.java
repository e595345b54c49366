package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.testing.CollectiveHarness;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TensorAggregatorTest {
    private static final TypeInformation<float[]> FLOATS = TypeInformation.of(float[].class);
    private static final int[] LENGTHS = {3, 0, 40, 700, 1, 90, 129, 128, 128, 17};

    /** Small integers, so that every order of adding is exact. */
    private static List<double[]> tensors(int rank) {
        Random random = new Random(rank);
        return Arrays.stream(LENGTHS)
                .mapToObj(length -> random.ints(length, -50, 50).asDoubleStream().toArray())
                .toList();
    }

    private static void assertWeightedSum(List<double[]> actual, double... weights) {
        List<List<double[]>> byRank =
                IntStream.range(0, weights.length).mapToObj(TensorAggregatorTest::tensors).toList();
        for (int tensor = 0; tensor < LENGTHS.length; tensor++) {
            double[] expected = new double[LENGTHS[tensor]];
            for (int rank = 0; rank < weights.length; rank++) {
                for (int i = 0; i < expected.length; i++) {
                    expected[i] += weights[rank] * byRank.get(rank).get(tensor)[i];
                }
            }
            assertThat(actual.get(tensor)).containsExactly(expected, within(1e-12));
        }
    }

    @ParameterizedTest
    @CsvSource({"AUTO, 1", "AUTO, 2048", "TCP, 2048", "TCP, 1000000"})
    void sumsAndAveragesWhateverTheBuckets(CollectiveOptions.LinkMode link, long bucketBytes)
            throws Exception {
        LocalGroup.run(
                3,
                new Configuration().set(CollectiveOptions.LINK, link),
                world -> {
                    TensorAggregator<double[]> aggregator =
                            TensorAggregator.ofDoubles().withBucketBytes(bucketBytes);
                    List<double[]> tensors = tensors(world.rank());
                    aggregator.sum(world, tensors);
                    assertWeightedSum(tensors, 1, 1, 1);

                    long examples = new long[] {1, 0, 3}[world.rank()];
                    tensors = tensors(world.rank());
                    if (examples == 0) {
                        tensors.forEach(tensor -> Arrays.fill(tensor, Double.NaN));
                    }
                    assertThat(aggregator.average(world, tensors, examples)).isEqualTo(4);
                    assertWeightedSum(tensors, 0.25, 0, 0.75);

                    tensors = tensors(0);
                    assertThat(aggregator.average(world, tensors, 0)).isZero();
                    assertWeightedSum(tensors, 1);

                    // Each rank has its own order, and leaves more or fewer tensors to finish.
                    List<double[]> computed = tensors(world.rank());
                    List<double[]> empty =
                            computed.stream().map(tensor -> new double[tensor.length]).toList();
                    Aggregation<double[]> aggregation =
                            aggregator.startAverage(world, empty, examples);
                    for (int i = 0; i < LENGTHS.length; i++) {
                        int tensor = world.rank() == 1 ? LENGTHS.length - 1 - i : i;
                        System.arraycopy(
                                computed.get(tensor), 0, empty.get(tensor), 0, LENGTHS[tensor]);
                        if (world.rank() < 2 || i < 4) {
                            aggregation.ready(tensor);
                        }
                    }
                    assertThat(aggregation.finish()).isEqualTo(4);
                    assertWeightedSum(empty, 0.25, 0, 0.75);
                });
    }

    @Test
    void aReadyBucketStartsBeforeTheRestIsComputed() throws Exception {
        LocalGroup.run(
                2,
                world -> {
                    List<float[]> tensors = List.of(new float[] {1, 2}, new float[] {3, 4});
                    Aggregation<float[]> aggregation =
                            TensorAggregator.ofFloats().withBucketBytes(8).startSum(world, tensors);
                    aggregation.ready(0);
                    await().until(() -> tensors.get(0)[0] == 2 && tensors.get(0)[1] == 4);
                    assertThat(tensors).containsExactly(new float[] {2, 4}, new float[] {3, 4});
                    aggregation.finish();
                    assertThat(tensors.get(1)).containsExactly(6, 8);
                });
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 64, 1 << 20})
    void aggregatesATiedTensorOnce(long bucketBytes) throws Exception {
        LocalGroup.run(
                2,
                world -> {
                    var aggregator = TensorAggregator.ofFloats().withBucketBytes(bucketBytes);
                    float[] tied = {1 + world.rank()};
                    float[] other = {10};
                    List<float[]> tensors = new ArrayList<>(List.of(tied, other, new float[1]));
                    Stream.generate(() -> new float[2]).limit(9).forEach(tensors::add);
                    tensors.add(new float[1]);
                    aggregator.sum(world, tensors);
                    tensors.set(tensors.size() - 1, tied);
                    aggregator.sum(world, tensors);
                    assertThat(List.of(tied, other))
                            .containsExactly(new float[] {6}, new float[] {40});

                    Aggregation<float[]> step = aggregator.startAverage(world, tensors, 1);
                    IntStream.range(1, tensors.size()).forEach(step::ready);
                    world.barrier();
                    tied[0] += 2 * world.rank();
                    step.ready(0);
                    step.finish();
                    assertThat(tied).containsExactly(7);

                    tensors.set(0, new float[] {5});
                    aggregator.sum(world, tensors);
                    assertThat(List.of(tensors.get(0), tied))
                            .containsExactly(new float[] {10}, new float[] {14});
                });
    }

    @ParameterizedTest
    @CsvSource({"AUTO, false", "TCP, false", "AUTO, true", "TCP, true"})
    void keepsOverlappedAggregationsAndOtherCallsApart(
            CollectiveOptions.LinkMode link, boolean bfloat16) throws Exception {
        TensorAggregator<float[]> one = TensorAggregator.ofFloats();
        TensorAggregator<float[]> two = TensorAggregator.ofFloats();
        var aggregators =
                bfloat16
                        ? List.of(one.withBfloat16("one"), two.withBfloat16("two"))
                        : List.of(one, two);
        CollectiveFunction<float[], float[]> sums =
                (records, context, out) -> {
                    float[] first = {1};
                    float[] second = {100};
                    float[] own = {10_000};
                    var steps =
                            List.of(
                                    aggregators.get(0).startSum(context, List.of(first)),
                                    aggregators.get(1).startSum(context, List.of(second)));
                    int rank = context.communicator().rank();
                    steps.get(rank).ready(0);
                    if (rank == 0) {
                        steps.get(1).ready(0);
                    }
                    context.communicator().allReduce(Buffer.of(own), Buffer.of(own), Ops.sum());
                    steps.forEach(Aggregation::finish);
                    out.collect(new float[] {first[0], second[0], own[0]});
                };
        try (var harness =
                CollectiveHarness.process(2, sums, FLOATS, FLOATS)
                        .withOptions(new Configuration().set(CollectiveOptions.LINK, link))) {
            for (int round = 0; round < 3; round++) {
                assertThat(harness.round(List.of(List.of(), List.of())).all())
                        .containsExactly(
                                new float[] {2, 200, 20_000}, new float[] {2, 200, 20_000});
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"AUTO, 1, 100", "AUTO, 100, 100", "TCP, 17, 100", "TCP, 3, 1000"})
    void bfloat16StaysWithinOnePercentInAnyGroup(
            CollectiveOptions.LinkMode link, int ranks, int length) throws Exception {
        TensorAggregator<double[]> aggregator = TensorAggregator.ofDoubles().withBfloat16("errors");
        double[] gradient = new Random(1).doubles(length, 1, 2).toArray();
        CollectiveFunction<double[], double[]> averages =
                (records, context, out) -> {
                    double[] own = gradient.clone();
                    aggregator.average(context, List.of(own), 32);
                    out.collect(own);
                };
        TypeInformation<double[]> type = TypeInformation.of(double[].class);
        try (var harness =
                CollectiveHarness.process(ranks, averages, type, type)
                        .withOptions(new Configuration().set(CollectiveOptions.LINK, link))) {
            for (int round = 0; round < 5; round++) {
                List<double[]> results = harness.round(Collections.nCopies(ranks, List.of())).all();
                assertThat(results).hasSize(ranks).containsOnly(results.get(0));
                for (int i = 0; i < length; i++) {
                    assertThat(results.get(0)[i]).isCloseTo(gradient[i], within(gradient[i] / 100));
                }
            }
        }
    }

    @Test
    void refusesExamplesWhoseTotalMayOverflow() {
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        2,
                                        world ->
                                                TensorAggregator.ofFloats()
                                                        .average(
                                                                world,
                                                                List.of(new float[1]),
                                                                Long.MAX_VALUE)))
                .hasMessageContaining("may not fit a long");
    }

    @Test
    void fusesSmallTensorsAroundALargeOne() {
        List<float[]> tensors =
                IntStream.range(0, 200)
                        .mapToObj(i -> new float[i == 50 ? 100_000 : 5 * i])
                        .toList();
        assertThat(
                        new BucketPlan<>(FloatPrecision.INSTANCE, tensors, 512 << 10, null, null, 2)
                                .buckets)
                .extracting(bucket -> bucket.members().length)
                .containsExactly(1, 199);
    }

    @ParameterizedTest
    @CsvSource({"AUTO, 1", "TCP, 3", "TCP, 5"})
    void errorFeedbackDeliversWhatRoundingTookAlsoAfterARestore(
            CollectiveOptions.LinkMode link, float excess) throws Exception {
        TensorAggregator<float[]> aggregator = TensorAggregator.ofFloats().withBfloat16("errors");
        CollectiveFunction<float[], float[]> sums =
                (records, context, out) -> {
                    float[] gradient = records.iterator().next();
                    aggregator.sum(context, List.of(gradient));
                    out.collect(gradient);
                };
        // Without feedback, bfloat16 would send the same every time.
        List<List<float[]>> input =
                List.of(
                        List.of(new float[] {1 + excess / 1024, 0}),
                        List.of(new float[] {0, -1 - excess / 1024}));
        try (var harness =
                CollectiveHarness.process(2, sums, FLOATS, FLOATS)
                        .withOptions(new Configuration().set(CollectiveOptions.LINK, link))) {
            float[] total = new float[2];
            for (int round = 0; round < 16; round++) {
                List<float[]> results = harness.round(input).all();
                assertThat(results.get(1)).isEqualTo(results.get(0));
                total[0] += results.get(0)[0];
                total[1] += results.get(0)[1];
                harness.restore(harness.checkpoint());
            }
            assertThat(total).containsExactly(16 + excess / 64, -16 - excess / 64);
        }
    }

    @Test
    void warmCallsAllocateNothingThatGrowsWithTheModel() throws Exception {
        TensorAggregator<float[]> exact = TensorAggregator.ofFloats();
        TensorAggregator<float[]> rounded = exact.withBfloat16("errors");
        SparseAggregator<float[]> sparse = SparseAggregator.ofFloats(1 << 20);
        CollectiveFunction<Long, Long> allocatedBytes =
                (records, context, out) -> {
                    List<float[]> model =
                            Stream.generate(() -> new float[10_000]).limit(100).toList();
                    int[] indices = new Random(1).ints(1 << 18, 0, 1 << 20).toArray();
                    float[] values = new float[indices.length];
                    var threads =
                            (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
                    long before = threads.getCurrentThreadAllocatedBytes();
                    exact.average(context, model, 1);
                    rounded.average(context, model, 1);
                    sparse.sum(context.communicator(), indices, values, 50_000);
                    sparse.sum(context.communicator(), indices, values);
                    out.collect(threads.getCurrentThreadAllocatedBytes() - before);
                };
        try (var harness =
                CollectiveHarness.process(2, allocatedBytes, Types.LONG, Types.LONG)
                        .withOptions(
                                new Configuration()
                                        .set(
                                                CollectiveOptions.LINK,
                                                CollectiveOptions.LinkMode.TCP))) {
            assertThat(harness.round(List.of(List.of(), List.of())).all())
                    .allMatch(cold -> cold > 15_000_000);
            // What is left is a few KiB for each collective call, whatever its length.
            assertThat(harness.round(List.of(List.of(), List.of())).all())
                    .allMatch(warm -> warm < 250_000);
        }
    }

    @Test
    void refusesRanksWhoseTensorsDifferThoughTheirTotalIsEqual() {
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        2,
                                        world ->
                                                TensorAggregator.ofFloats()
                                                        .sum(
                                                                world,
                                                                List.of(
                                                                        new float[1 + world.rank()],
                                                                        new float
                                                                                [2
                                                                                        - world
                                                                                                .rank()]))))
                .isInstanceOf(CollectiveException.class)
                .hasMessageContaining("disagree on the tensors' lengths");
    }

    @Test
    void refusesMisuse() throws Exception {
        LocalGroup.run(
                1,
                world -> {
                    TensorAggregator<float[]> aggregator = TensorAggregator.ofFloats();
                    List<float[]> tensors = List.of(new float[1]);
                    assertThatThrownBy(() -> aggregator.withBucketBytes(0))
                            .hasMessageContaining("bucket");
                    assertThatThrownBy(() -> aggregator.average(world, tensors, -1))
                            .hasMessageContaining("negative");
                    assertThatThrownBy(() -> aggregator.withBfloat16("errors").sum(world, tensors))
                            .hasMessageContaining("RoundContext");
                    Aggregation<float[]> aggregation = aggregator.startSum(world, tensors);
                    assertThatThrownBy(() -> aggregator.sum(world, tensors))
                            .hasMessageContaining("last aggregation");
                    aggregation.ready(0);
                    assertThatThrownBy(() -> aggregation.ready(0))
                            .hasMessageContaining("ready already");
                    aggregation.finish();
                    assertThatThrownBy(aggregation::finish).hasMessageContaining("has finished");
                });
    }
}
