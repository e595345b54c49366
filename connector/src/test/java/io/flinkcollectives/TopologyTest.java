package io.flinkcollectives;

import static io.flinkcollectives.Communicator.NO_RANK;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.Mistakes;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;

class TopologyTest {
    @Test
    void aGridIsRowMajorAndWrapsOnlyWhereItIsPeriodic() {
        Topology.Cartesian grid = Topology.cartesian(2, 3).periodic(false, true);
        assertThat(grid.size()).isEqualTo(6);
        assertThat(grid.coordinates(5)).containsExactly(1, 2);
        assertThat(List.of(grid.rank(1, 0), grid.rank(1, -1), grid.rank(2, 0)))
                .containsExactly(3, 5, NO_RANK);
        assertThat(
                        List.of(
                                grid.shift(2, 1, Integer.MAX_VALUE),
                                grid.shift(3, 0, Integer.MAX_VALUE)))
                .containsExactly(0, NO_RANK);
        assertThat(grid.sources(0))
                .containsExactly(NO_RANK, 3, 2, 1)
                .isEqualTo(grid.destinations(0));
    }

    @Test
    void gridIsAsEvenAsItCanBe() {
        assertThat(
                        List.of(
                                Topology.grid(12, 2),
                                Topology.grid(7, 2),
                                Topology.grid(1, 3),
                                Topology.grid(1, 0),
                                Topology.grid(72, 2),
                                Topology.grid(1000, 3)))
                .map(grid -> Arrays.toString(grid.dimensions()))
                .containsExactly("[4, 3]", "[7, 1]", "[1, 1, 1]", "[]", "[9, 8]", "[10, 10, 10]");
    }

    @Test
    void aGraphKeepsSelfAndRepeatedEdges() throws Exception {
        Topology graph =
                InstantiationUtil.clone(
                        Topology.graph(List.of(new int[] {1, 0, 1}, new int[] {1})));
        assertThat(graph.destinations(0)).containsExactly(1, 0, 1);
        assertThat(graph.sources(1)).containsExactly(0, 0, 1);
    }

    @Test
    void aFactoryIsSerializable() throws Exception {
        assertThat(InstantiationUtil.<Topology.Factory>clone(Topology::ring).create(4).sources(0))
                .containsExactly(3, 1);
    }

    @Test
    void namesABadArgument() {
        Map<String, Runnable> mistakes =
                Map.of(
                        "but is 0", () -> Topology.cartesian(2, 0),
                        "too many ranks", () -> Topology.cartesian(1 << 16, 1 << 16),
                        "2 dimensions, but got 1", () -> Topology.cartesian(2, 2).periodic(true),
                        "Dimension 1", () -> Topology.ring(2).shift(0, 1, 1),
                        "Rank 7", () -> Topology.graph(List.of(new int[] {7})));
        Mistakes.assertNamed(mistakes);
    }

    /** Rank r sends 10 r + s through slot s, and an untouched slot holds -1. */
    private static List<int[]> exchange(Links links, Topology topology) throws Exception {
        return links.call(
                topology.size(),
                world -> {
                    int[] send =
                            IntStream.range(0, topology.destinations(world.rank()).length)
                                    .map(slot -> 10 * world.rank() + slot)
                                    .toArray();
                    int[] receive = new int[send.length];
                    Arrays.fill(receive, -1);
                    world.neighborAllToAll(Buffer.of(send), Buffer.of(receive), topology);
                    assertThat(
                                    world.values(Types.INT)
                                            .neighborAllToAll(
                                                    Arrays.stream(send).boxed().toList(), topology))
                            .isEqualTo(
                                    Arrays.stream(receive)
                                            .mapToObj(value -> value < 0 ? null : value)
                                            .toList());
                    return receive;
                });
    }

    @OverEveryLink
    void slotSLandsInSlotSXorOne(Links links) throws Exception {
        assertThat(exchange(links, Topology.ring(1))).containsExactly(new int[] {1, 0});
        assertThat(exchange(links, Topology.ring(2)))
                .containsExactly(new int[] {11, 10}, new int[] {1, 0});
        assertThat(exchange(links, Topology.cartesian(3, 1).periodic(false, true)))
                .containsExactly(
                        new int[] {-1, 10, 3, 2},
                        new int[] {1, 20, 13, 12},
                        new int[] {11, -1, 23, 22});
    }

    @OverEveryLink
    void aHaloMayBeExchangedInPlace(Links links) throws Exception {
        assertThat(
                        links.call(
                                3,
                                world -> {
                                    Buffer<int[]> halo =
                                            Buffer.of(
                                                    new int[] {
                                                        10 * world.rank(), 10 * world.rank() + 1
                                                    });
                                    world.neighborAllToAll(halo, halo, Topology.ring(3));
                                    return halo.array();
                                }))
                .containsExactly(new int[] {21, 10}, new int[] {1, 20}, new int[] {11, 0});
    }

    @OverEveryLink
    void anIsolatedRankReturnsAtOnceWithNothingWritten(Links links) throws Exception {
        Topology graph = Topology.graph(List.of(new int[] {1}, new int[] {0}, new int[0]));
        CountDownLatch returned = new CountDownLatch(1);
        assertThat(
                        links.call(
                                3,
                                world -> {
                                    int[] receive = {-1};
                                    if (world.rank() < 2) {
                                        returned.await();
                                    }
                                    world.neighborAllGather(
                                            Buffer.of(new int[] {world.rank()}),
                                            Buffer.of(receive),
                                            graph);
                                    returned.countDown();
                                    return receive[0];
                                }))
                .containsExactly(1, 0, -1);
    }
}
