package io.flinkcollectives.streaming.internal.recipes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import io.flinkcollectives.streaming.Recipes;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.util.InstantiationUtil;
import org.assertj.core.data.Percentage;
import org.junit.jupiter.api.Test;

class AggregatesTest {
    /** Version 1 of the sketch of -2, 0, 1, 2 and 1000. Savepoints hold such bytes. */
    private static final String VERSION_1 =
            "010000003fa0058800000000000000c08c0000000000408f40840000000000488f400e9a2b05ae1e"
                    + "08f03f0000000000000000040205030002ba05028431020701ba0502";

    private static final TypeSerializer<QuantileSketch> SKETCHES =
            TypeInformation.of(QuantileSketch.class).createSerializer(new SerializerConfigImpl());

    private static final class ToMoments<N extends Number>
            extends MeanAndVariance<N, Recipes.Moments> {
        @Override
        protected Recipes.Moments result(long count, double mean, double variance) {
            return new Recipes.Moments(count, mean, variance);
        }
    }

    private static <T, ACC, R> R aggregate(
            AggregateFunction<T, ACC, R> function, List<List<T>> byRank) {
        return assertTimeoutPreemptively(Duration.ofSeconds(60), () -> fold(function, byRank));
    }

    private static <T, ACC, R> R fold(AggregateFunction<T, ACC, R> function, List<List<T>> byRank) {
        ACC total = function.createAccumulator();
        for (List<T> records : byRank) {
            ACC own = function.createAccumulator();
            for (T record : records) {
                own = function.add(record, own);
            }
            total = function.merge(total, own);
        }
        return function.getResult(total);
    }

    @Property(seed = "1", tries = 200)
    void topKIsTheHeadOfAStableSort(
            @ForAll List<List<Integer>> byRank, @ForAll @IntRange(min = 1, max = 30) int k) {
        Recipes.Order<Integer> order = Recipes.Order.by(value -> value % 20);
        assertThat(aggregate(new TopK<>(Types.INT, k, order), byRank))
                .isEqualTo(
                        byRank.stream()
                                .flatMap(List::stream)
                                .sorted(order.reversed())
                                .limit(k)
                                .toList());
    }

    @Property(seed = "2", tries = 100)
    void quantilesAreWithinATenthOfAPercent(@ForAll List<List<Integer>> byRank) {
        double[] probabilities = {0, 0.01, 0.5, 0.9, 1};
        int[] sorted =
                byRank.stream().flatMap(List::stream).mapToInt(value -> value).sorted().toArray();
        double[] quantiles = aggregate(new Quantiles<Integer>(probabilities), byRank);
        for (int i = 0; i < probabilities.length; i++) {
            double exact =
                    sorted.length == 0
                            ? Double.NaN
                            : sorted[(int) (probabilities[i] * (sorted.length - 1))];
            assertThat(quantiles[i])
                    .isCloseTo(
                            exact,
                            within(
                                    probabilities[i] % 1 == 0 || sorted.length == 0
                                            ? 0
                                            : Math.abs(exact) * 0.001));
        }
    }

    @Test
    void theVarianceIgnoresALargeOffset() {
        List<List<Double>> byRank =
                List.of(
                        List.of(),
                        IntStream.range(0, 700).mapToObj(i -> 1e15 + i).toList(),
                        IntStream.range(700, 1001).mapToObj(i -> 1e15 + i).toList(),
                        List.of());
        Recipes.Moments moments = aggregate(new ToMoments<Double>(), byRank);
        assertThat(moments.count()).isEqualTo(1001);
        assertThat(moments.mean()).isEqualTo(1e15 + 500);
        assertThat(moments.variance())
                .isCloseTo((1001.0 * 1001 - 1) / 12, Percentage.withPercentage(1e-10));
        assertThat(moments.sampleVariance())
                .isCloseTo(1001.0 * 1002 / 12, Percentage.withPercentage(1e-10));
    }

    @Provide
    Arbitrary<List<List<Double>>> edgesByRank() {
        return Arbitraries.of(
                        0,
                        1,
                        2.5,
                        Double.MIN_VALUE,
                        12_345 * Double.MIN_VALUE,
                        Double.MIN_NORMAL,
                        0x1p-1021,
                        0x1p1023,
                        Double.MAX_VALUE / 1.5,
                        Double.MAX_VALUE,
                        Double.POSITIVE_INFINITY)
                .map(Number::doubleValue)
                .flatMap(size -> Arbitraries.of(size, -size))
                .list()
                .ofMaxSize(4)
                .list()
                .ofMaxSize(3)
                .filter(byRank -> byRank.stream().anyMatch(values -> !values.isEmpty()));
    }

    @Property(seed = "3", tries = 40)
    void quantilesCoverTheWholeRangeAlsoAfterARestore(
            @ForAll("edgesByRank") List<List<Double>> byRank) throws IOException {
        QuantileSketch total = new QuantileSketch();
        for (List<Double> values : byRank) {
            QuantileSketch own = new QuantileSketch();
            values.forEach(own::add);
            total.addAll(
                    InstantiationUtil.deserializeFromByteArray(
                            SKETCHES,
                            InstantiationUtil.serializeToByteArray(SKETCHES, SKETCHES.copy(own))));
        }
        double[] sorted =
                byRank.stream()
                        .flatMap(List::stream)
                        .mapToDouble(value -> value)
                        .sorted()
                        .toArray();
        for (int eighths = 0; eighths <= 8; eighths++) {
            double exact = sorted[eighths * (sorted.length - 1) / 8];
            boolean rounds = eighths % 8 != 0 && Double.isFinite(exact);
            assertThat(total.quantile(eighths / 8.0))
                    .isCloseTo(exact, within(rounds ? Math.abs(exact) * 0.001 : 0));
        }
    }

    @Property(seed = "4", tries = 500)
    void theMeanCoversTheWholeRange(@ForAll("edgesByRank") List<List<Double>> byRank) {
        List<Double> all = byRank.stream().flatMap(List::stream).toList();
        Recipes.Moments moments = fold(new ToMoments<Double>(), byRank);
        assertThat(moments.count()).isEqualTo(all.size());
        double infinities =
                all.stream().filter(value -> value.isInfinite()).reduce(0.0, Double::sum);
        if (infinities != 0) {
            assertThat((Object) moments.mean()).isEqualTo(infinities);
            assertThat(moments.variance()).isNaN();
            return;
        }
        double exact =
                all.stream()
                        .map(BigDecimal::new)
                        .reduce(BigDecimal.ZERO, BigDecimal::add)
                        .divide(BigDecimal.valueOf(all.size()), MathContext.DECIMAL128)
                        .doubleValue();
        double largest = all.stream().mapToDouble(Math::abs).max().orElseThrow();
        assertThat(moments.mean()).isCloseTo(exact, within(32 * Math.ulp(largest)));
        assertThat(moments.variance()).isNotNegative();
    }

    @Test
    void theVarianceOfLongsKeepsTheDigitsThatADoubleLacks() {
        for (long first :
                new long[] {Long.MIN_VALUE, -2, 1_700_000_000_000_000_001L, Long.MAX_VALUE - 3}) {
            Recipes.Moments moments =
                    aggregate(
                            new ToMoments<Long>(),
                            List.of(List.of(first, first + 1), List.of(first + 2, first + 3)));
            assertThat(moments.variance()).isEqualTo(1.25);
            assertThat(moments.mean()).isEqualTo((double) first + 1.5);
        }
    }

    @Test
    void aSketchKeepsItsCheckpointedForm() throws IOException {
        QuantileSketch sketch = new QuantileSketch();
        DoubleStream.of(-2, 0, 1, 2, 1000).forEach(sketch::add);
        byte[] bytes = InstantiationUtil.serializeToByteArray(SKETCHES, SKETCHES.copy(sketch));
        assertThat(HexFormat.of().formatHex(bytes)).isEqualTo(VERSION_1);
        QuantileSketch restored = InstantiationUtil.deserializeFromByteArray(SKETCHES, bytes);
        restored.addAll(sketch);
        assertThat(restored.quantile(0.5)).isCloseTo(1, within(0.001));
        assertThat(restored.quantile(0)).isEqualTo(-2);
        bytes[0] = 3;
        assertThatThrownBy(() -> InstantiationUtil.deserializeFromByteArray(SKETCHES, bytes))
                .hasMessageContaining("version 3");
    }

    @Test
    void refusesBadArguments() {
        assertThatThrownBy(() -> new TopK<>(Types.INT, 0, Integer::compare))
                .hasMessageContaining("k must be positive");
        assertThatThrownBy(() -> new Quantiles<>(new double[] {50}))
                .hasMessageContaining("from 0 to 1, but is 50");
        assertThatThrownBy(() -> new Quantiles<>(new double[0]))
                .hasMessageContaining("at least one");
        assertThatThrownBy(() -> new QuantileSketch().add(Double.NaN)).hasMessageContaining("NaN");
    }
}
