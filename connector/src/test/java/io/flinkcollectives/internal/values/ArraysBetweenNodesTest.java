package io.flinkcollectives.internal.values;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.testing.Placements;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.SplittableRandom;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Arrays as values, on the paths that only several nodes have. */
class ArraysBetweenNodesTest {
    private static final Op<long[]> ORDERED =
            Ops.elementWise(
                    long[].class,
                    1,
                    (left, leftAt, right, rightAt, out, outAt, length) -> {
                        // The first that is odd: associative, but not commutative.
                        for (int i = 0; i < length; i++) {
                            out[outAt + i] =
                                    left[leftAt + i] % 2 != 0
                                            ? left[leftAt + i]
                                            : right[rightAt + i];
                        }
                    });

    /** A rank with a null cannot tell by itself whether the others' arrays are short. */
    @ParameterizedTest
    @ValueSource(strings = {"012", "00112", "0101"})
    void scansSkipNullsAtEveryLength(String placement) throws Exception {
        onEachRank(
                placement,
                (world, values) -> {
                    for (int length : new int[] {0, 1, 60, 61, 5000}) {
                        for (int nulls : new int[] {0, 0b1, 0b10, 0b101, -1}) {
                            IntFunction<long[]> input =
                                    rank -> (nulls >> rank & 1) == 1 ? null : array(length, rank);
                            long[] own = input.apply(world.rank());
                            assertThat(values.scan(own, ORDERED))
                                    .isEqualTo(fold(input, world.rank() + 1));
                            assertThat(values.exclusiveScan(own, null, ORDERED))
                                    .isEqualTo(fold(input, world.rank()));
                            assertThat(own).isEqualTo(input.apply(world.rank()));
                        }
                    }
                });
    }

    @ParameterizedTest
    @ValueSource(strings = {"000111222", "01201", "0011"})
    void aReduceScatterNeitherChangesNorReturnsItsInputs(String placement) throws Exception {
        onEachRank(
                placement,
                (world, values) -> {
                    for (int length : new int[] {2, 40_000}) {
                        BiFunction<Integer, Integer, long[]> input =
                                (from, to) ->
                                        (from + to) % 3 == 0 ? null : array(length, 10 * from + to);
                        List<long[]> own =
                                ranks(world).mapToObj(to -> input.apply(world.rank(), to)).toList();
                        long[] result = values.reduceScatter(own, ORDERED);
                        assertThat(result)
                                .isEqualTo(
                                        fold(
                                                from -> input.apply(from, world.rank()),
                                                world.size()));
                        Arrays.fill(result, -1);
                        world.barrier();
                        ranks(world)
                                .forEach(
                                        to ->
                                                assertThat(own.get(to))
                                                        .isEqualTo(input.apply(world.rank(), to)));
                    }
                });
    }

    @ParameterizedTest
    @ValueSource(strings = {"000111222", "0120123"})
    void eachRankGetsLargeArraysOfItsOwn(String placement) throws Exception {
        onEachRank(
                placement,
                (world, values) -> {
                    for (int length : new int[] {3000, 100_000}) {
                        List<long[]> all =
                                values.allGather(array(length + world.rank(), world.rank()));
                        all.forEach(array -> array[0] += world.rank());
                        world.barrier();
                        for (int rank = 0; rank < world.size(); rank++) {
                            long[] expected = array(length + rank, rank);
                            expected[0] += world.rank();
                            assertThat(all.get(rank)).isEqualTo(expected);
                        }
                    }
                });
    }

    private static void onEachRank(
            String placement, BiConsumer<Communicator, Communicator.Values<long[]>> body)
            throws Exception {
        ThreadGroupRunner.call(
                Placements.parse(placement),
                new Configuration(),
                world -> {
                    body.accept(
                            world,
                            world.values(PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO));
                    return true;
                });
    }

    private static IntStream ranks(Communicator world) {
        return IntStream.range(0, world.size());
    }

    private static long[] fold(IntFunction<long[]> input, int ranks) {
        return IntStream.range(0, ranks)
                .mapToObj(input)
                .filter(Objects::nonNull)
                .reduce(ORDERED::reduce)
                .orElse(null);
    }

    private static long[] array(int length, long seed) {
        return new SplittableRandom(seed).longs(length, 0, 1 << 20).toArray();
    }
}
