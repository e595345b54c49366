package io.flinkcollectives.streaming.internal.recipes;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import io.flinkcollectives.streaming.Recipes;
import java.io.IOException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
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
        Recipes.Moments moments = aggregate(new MeanAndVariance<Double>(), byRank);
        assertThat(moments.count()).isEqualTo(1001);
        assertThat(moments.mean()).isEqualTo(1e15 + 500);
        assertThat(moments.variance())
                .isCloseTo((1001.0 * 1001 - 1) / 12, Percentage.withPercentage(1e-10));
        assertThat(moments.sampleVariance())
                .isCloseTo(1001.0 * 1002 / 12, Percentage.withPercentage(1e-10));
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
        bytes[0] = 2;
        assertThatThrownBy(() -> InstantiationUtil.deserializeFromByteArray(SKETCHES, bytes))
                .hasMessageContaining("version 2");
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
