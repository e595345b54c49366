package io.flinkcollectives.internal.values;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.communicator.DefaultCommunicator;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/** Primitive arrays as values, which have paths of their own. */
class ArrayValuesTest {
    private static final int RANKS = 3;

    @OverEveryLink
    void arraysOfEveryTypeArriveWhole(Links links) throws Exception {
        links.run(
                RANKS,
                world -> {
                    for (Elements elements : Elements.values()) {
                        for (int length : new int[] {0, 1, 1023, 8191, 20_000}) {
                            Object own = array(elements, length + world.rank(), world.rank());
                            assertThat(values(world, own).allGather(own).toArray())
                                    .isEqualTo(
                                            IntStream.range(0, RANKS)
                                                    .mapToObj(
                                                            rank ->
                                                                    array(
                                                                            elements,
                                                                            length + rank,
                                                                            rank))
                                                    .toArray());
                        }
                    }
                });
    }

    /** The sizes cover batches that are packed, shared among the ranks, and folded one by one. */
    @OverEveryLink
    void aBatchOfArraysIsFoldedInRankOrder(Links links) throws Exception {
        Op<Object> ordered = Elements.MATRICES.op();
        links.run(
                RANKS,
                world -> {
                    for (int count : new int[] {1, 2, 3, 10}) {
                        for (int matrices : new int[] {1, 100, 1000}) {
                            List<Object> expected = batch(count, matrices, 0);
                            for (int rank = 1; rank < RANKS; rank++) {
                                List<Object> next = batch(count, matrices, rank);
                                IntStream.range(0, count)
                                        .forEach(i -> ordered.reduce(expected.get(i), next.get(i)));
                            }
                            List<Object> own = batch(count, matrices, world.rank());
                            assertThat(
                                            values(world, own.get(0))
                                                    .foldEach(
                                                            Kind.ALL_REDUCE, own, ordered, 0, true)
                                                    .toArray())
                                    .isEqualTo(expected.toArray());
                        }
                    }
                });
    }

    @OverEveryLink
    void aBatchMayMixShortAndEmptyArraysWithALongOne(Links links) throws Exception {
        links.run(
                RANKS,
                world -> {
                    for (int longest : new int[] {6, 50_001}) {
                        int[] lengths = {0, 1, 2, 3, 4, longest, 5, 0, 70};
                        List<Object> own = new ArrayList<>();
                        List<Object> sums = new ArrayList<>();
                        for (int length : lengths) {
                            own.add(
                                    LongStream.rangeClosed(1, length)
                                            .map(i -> i << world.rank())
                                            .toArray());
                            sums.add(LongStream.rangeClosed(1, length).map(i -> 7 * i).toArray());
                        }
                        assertThat(
                                        values(world, own.get(0))
                                                .foldEach(Kind.ALL_REDUCE, own, Ops.sum(), 0, true)
                                                .toArray())
                                .isEqualTo(sums.toArray());
                    }
                });
    }

    @SuppressWarnings("unchecked")
    private static GroupValues<Object> values(DefaultCommunicator world, Object array) {
        return world.values(TypeInformation.of((Class<Object>) array.getClass()));
    }

    private static List<Object> batch(int count, int matrices, int rank) {
        return IntStream.range(0, count)
                .mapToObj(i -> array(Elements.MATRICES, 3 * (matrices + i), 100 * rank + i))
                .toList();
    }

    private static Object array(Elements elements, int length, long seed) {
        Object array = elements.newArray(length);
        elements.store(new SplittableRandom(seed).longs(length, 1, 1 << 20).toArray(), array, 0);
        return array;
    }
}
