package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.LocalGroup;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SparseAggregatorTest {
    private static int[] indices(int rank, int count, int dimension) {
        int[] indices =
                new Random(rank + count).ints(rank == 1 ? 0 : count, 0, dimension).toArray();
        // Some indices repeat, within a rank and between ranks.
        Arrays.fill(indices, 0, indices.length / 5, dimension - 1);
        return indices;
    }

    @ParameterizedTest
    @CsvSource({"AUTO, 1", "AUTO, 1000", "TCP, 2049", "TCP, 1000000", "AUTO, 2147483647"})
    void equalsASequentialSumWhetherSparseOrDense(CollectiveOptions.LinkMode link, int dimension)
            throws Exception {
        LocalGroup.run(
                3,
                new Configuration().set(CollectiveOptions.LINK, link),
                world -> {
                    SparseAggregator<double[]> aggregator = SparseAggregator.ofDoubles(dimension);
                    for (int count : new int[] {0, 10, 3000, 100, 2000, 1, 0}) {
                        SortedMap<Integer, Double> expected = new TreeMap<>();

                        for (int rank = 0; rank < world.size(); rank++) {
                            for (int index : indices(rank, count, dimension)) {
                                expected.merge(index, rank + 1.0 + index % 7, Double::sum);
                            }
                        }
                        boolean dense = 4 * expected.size() >= dimension;
                        IntStream.range(0, dense ? dimension : 0)
                                .forEach(index -> expected.putIfAbsent(index, 0.0));
                        int[] indices = indices(world.rank(), count, dimension);
                        SparseSum<double[]> sum =
                                aggregator.sum(
                                        world,
                                        indices,
                                        Arrays.stream(indices)
                                                .mapToDouble(
                                                        index -> world.rank() + 1.0 + index % 7)
                                                .toArray());
                        assertThat(sum.isDense()).isEqualTo(dense);
                        assertThat(
                                        IntStream.range(0, sum.size())
                                                .mapToObj(
                                                        entry ->
                                                                Map.entry(
                                                                        sum.index(entry),
                                                                        sum.value(entry)))
                                                .toList())
                                .isEqualTo(List.copyOf(expected.entrySet()));
                    }
                });
    }

    @Test
    void addsTheFirstPairsToADenseVector() throws Exception {
        List<float[]> weights =
                LocalGroup.call(
                        2,
                        world -> {
                            float[] target = new float[20];
                            SparseAggregator.ofFloats(20)
                                    .sum(
                                            world,
                                            new int[] {2, world.rank(), -1},
                                            new float[] {1, 4, 9},
                                            2)
                                    .addTo(target, -0.5);
                            return target;
                        });
        assertThat(weights).containsOnly(Arrays.copyOf(new float[] {-2, -2, -1}, 20));
    }

    @Test
    void refusesBadPairsAndRanksThatDisagree() {
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        2,
                                        world ->
                                                SparseAggregator.ofFloats(5)
                                                        .sum(
                                                                world,
                                                                new int[] {4 + world.rank()},
                                                                new float[1])))
                .hasMessageContaining("index 5");
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        1,
                                        world ->
                                                SparseAggregator.ofFloats(5)
                                                        .sum(world, new int[2], new float[1])))
                .hasMessageContaining("2 indices but 1 values");
        assertThatThrownBy(
                        () ->
                                LocalGroup.run(
                                        2,
                                        world ->
                                                SparseAggregator.ofFloats(50 + world.rank())
                                                        .sum(world, new int[1], new float[1])))
                .hasMessageContaining("has dimension");
    }
}
