package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;

class SplitTest {
    private static List<Integer> members(Communicator of, Communicator world) {
        return of.values(Types.INT).allGather(world.rank());
    }

    @OverEveryLink
    void splitOrdersByKeyAndThenByOldRank(Links links) throws Exception {
        int[] keys = {5, 0, Integer.MIN_VALUE, 0, 5, -1};
        links.run(
                6,
                world -> {
                    Communicator half = world.split(-(world.rank() % 2), keys[world.rank()]);
                    List<Integer> expected =
                            world.rank() % 2 == 0 ? List.of(2, 0, 4) : List.of(5, 1, 3);
                    assertThat(members(half, world)).isEqualTo(expected).hasSize(half.size());
                    assertThat(half.rank()).isEqualTo(expected.indexOf(world.rank()));
                    assertThat(members(half.split(0, -half.rank()), world))
                            .containsExactly(expected.get(2), expected.get(1), expected.get(0));
                });
    }

    @OverEveryLink
    void anInterCommunicatorHasLocalMergedAndSplitForms(Links links) throws Exception {
        links.run(
                5,
                world -> {
                    boolean first = world.rank() >= 3;
                    Communicator inter = world.splitInTwo(first);
                    assertThat(List.of(inter.rank(), inter.size(), inter.remoteSize()))
                            .containsExactly(world.rank() % 3, first ? 2 : 3, first ? 3 : 2);
                    if (first) {
                        assertThat(members(inter.local(), world)).containsExactly(3, 4);
                    }
                    assertThat(members(inter.merge(), world)).containsExactly(3, 4, 0, 1, 2);
                    assertThat(members(inter.split(world.rank() % 2, -world.rank()), world))
                            .isEqualTo(
                                    List.of(
                                                    List.of(4),
                                                    List.of(3),
                                                    List.of(4),
                                                    List.of(1),
                                                    List.of(2, 0))
                                            .get(world.rank()));
                });
    }

    @OverEveryLink
    void allGatherDeliversOnlyTheOtherGroupEvenToASilentOne(Links links) throws Exception {
        links.run(
                5,
                world -> {
                    boolean first = world.rank() < 2;
                    Communicator inter = world.splitInTwo(first);
                    int[] own = {10 * world.rank(), 10 * world.rank() + 1};
                    int[] all = new int[2 * inter.remoteSize()];
                    inter.allGather(Buffer.of(own), Buffer.of(all));
                    assertThat(all)
                            .isEqualTo(
                                    first
                                            ? new int[] {20, 21, 30, 31, 40, 41}
                                            : new int[] {0, 1, 10, 11});
                    int[] heard = new int[first ? 6 : 0];
                    inter.allGather(Buffer.of(first ? new int[0] : own), Buffer.of(heard));
                    assertThat(heard).isEqualTo(first ? all : new int[0]);
                    assertThat(inter.allReduce(world.rank(), Ops.sum()).intValue())
                            .isEqualTo(first ? 9 : 1);
                });
    }
}
