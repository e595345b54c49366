package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.LocalGroup;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;

class SparseRowsTest {
    @Property(tries = 60, seed = "1")
    void equalsASequentialSum(
            @ForAll @IntRange(min = 1, max = 4) int ranks,
            @ForAll @IntRange(min = 1, max = 17) int bits,
            @ForAll @IntRange(min = 1, max = 9) int width,
            @ForAll long seed)
            throws Exception {
        int rows = new Random(seed).nextInt(1 << (bits - 1), 1 << bits);
        LocalGroup.run(
                ranks,
                world -> {
                    SparseAggregator<double[]> aggregator =
                            SparseAggregator.ofDoubleRows(rows, width);
                    Random random = new Random(seed);
                    for (int most : new int[] {10, 3000, 1, 200}) {
                        double[] expected = new double[rows * width];
                        SparseSum<double[]> sum = null;
                        for (int rank = 0; rank < ranks; rank++) {
                            int[] indices = random.ints(random.nextInt(most), 0, rows).toArray();
                            double[] values =
                                    random.ints((long) indices.length * width, -9, 9)
                                            .asDoubleStream()
                                            .toArray();
                            for (int i = 0; i < values.length; i++) {
                                expected[indices[i / width] * width + i % width] += values[i];
                            }
                            sum =
                                    rank == world.rank()
                                            ? aggregator.sum(world, indices, values)
                                            : sum;
                        }
                        double[] table = new double[expected.length];
                        sum.addTo(table, 1);
                        assertThat(table).isEqualTo(expected);
                        for (int entry = 0; entry < sum.size(); entry += 7) {
                            double[] row = new double[width];
                            sum.addTo(entry, row, 1);
                            int at = sum.index(entry) * width;
                            assertThat(row).isEqualTo(Arrays.copyOfRange(expected, at, at + width));
                            assertThat(sum.value(entry, width - 1)).isEqualTo(row[width - 1]);
                        }
                    }
                });
    }

    @Test
    void manyPairsOnFewIndicesStaySparseAndSendLittle() throws Exception {
        ThreadGroupRunner.call(
                new int[3],
                new Configuration().set(CollectiveOptions.LINK, CollectiveOptions.LinkMode.TCP),
                world -> {
                    int[] indices = IntStream.range(0, 300_000).map(i -> i % 100 * 9973).toArray();
                    float[] values = new float[indices.length];
                    Arrays.fill(values, 1);
                    SparseSum<float[]> sum =
                            SparseAggregator.ofFloats(1_000_000).sum(world, indices, values);
                    assertThat(sum.isDense()).isFalse();
                    assertThat(IntStream.range(0, sum.size()))
                            .hasSize(100)
                            .allMatch(
                                    entry ->
                                            sum.index(entry) == entry * 9973
                                                    && sum.value(entry) == 9000);
                    return assertThat(world.context().self().lanes().bytesOverTcp())
                            .isBetween(1L, 5000L);
                });
    }

    @Test
    void indicesThatAllRanksShareCountOnce() throws Exception {
        LocalGroup.run(
                8,
                world -> {
                    int[] indices = IntStream.range(0, 100).toArray();
                    assertThat(
                                    SparseAggregator.ofFloats(1000)
                                            .sum(world, indices, new float[100])
                                            .size())
                            .isEqualTo(100);
                });
    }

    @Test
    void aTableMayBeLargerThanAnArray() throws Exception {
        LocalGroup.run(
                2,
                world -> {
                    SparseSum<float[]> sum =
                            SparseAggregator.ofFloatRows(Integer.MAX_VALUE, 2)
                                    .sum(
                                            world,
                                            new int[] {Integer.MAX_VALUE - 1},
                                            new float[] {1, 2});
                    assertThat(sum.index(0)).isEqualTo(Integer.MAX_VALUE - 1);
                    assertThat(sum.value(0, 1)).isEqualTo(4);
                    assertThatThrownBy(() -> sum.value(0)).hasMessageContaining("column");
                    assertThatThrownBy(() -> sum.addTo(0, new float[3], 1))
                            .hasMessageContaining("width is 2");
                });
    }

    @Test
    void refusesRowsOfAnotherWidth() {
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        1,
                                        world ->
                                                SparseAggregator.ofFloatRows(5, 3)
                                                        .sum(world, new int[2], new float[5])))
                .hasMessageContaining("2 indices but 5 values, for a width of 3");
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        2,
                                        world ->
                                                SparseAggregator.ofFloatRows(5, 1 + world.rank())
                                                        .sum(world, new int[0], new float[0])))
                .hasMessageContaining("and width");
    }
}
