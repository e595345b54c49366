package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.List;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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

    private static List<Integer> digits(String text) {
        return text.chars().mapToObj(digit -> digit - '0').toList();
    }

    @ParameterizedTest
    @CsvSource({
        "MEMORY, 000, 012, 210",
        "MEMORY, 000111, 012345, 543210",
        "MEMORY, 010101, 024135, 531420",
        "MEMORY, 120111, 034512, 543021",
        "TCP, 0101, 0123, 3210"
    })
    void splitsAndGroupsByJvm(Links links, String nodes, String grouped, String groupedFromBehind)
            throws Exception {
        int[] placement = nodes.chars().map(digit -> digit - '0').toArray();
        IntUnaryOperator jvm = rank -> links == Links.TCP ? rank : placement[rank];
        ThreadGroupRunner.call(
                placement,
                links.options(),
                world -> {
                    int own = jvm.applyAsInt(world.rank());
                    assertThat(members(world.splitByJvm(), world))
                            .isEqualTo(
                                    IntStream.range(0, world.size())
                                            .filter(rank -> jvm.applyAsInt(rank) == own)
                                            .boxed()
                                            .toList());
                    assertThat(members(world.groupedByJvm(), world)).isEqualTo(digits(grouped));
                    assertThat(members(world.split(0, -world.rank()).groupedByJvm(), world))
                            .isEqualTo(digits(groupedFromBehind));
                    return true;
                });
    }

    @OverEveryLink
    void groupsEachOfTwoGroupsByJvm(Links links) throws Exception {
        links.run(
                6,
                world -> {
                    Communicator grouped = world.splitInTwo(world.rank() < 3).groupedByJvm();
                    assertThat(grouped.remoteSize()).isEqualTo(3);
                    assertThat(members(grouped.merge(), world))
                            .isEqualTo(digits(links == Links.MIXED ? "021354" : "012345"));
                });
    }

    @Test
    void splitsTwoGroupsByJvm() throws Exception {
        assertThat(
                        Links.MIXED.call(
                                5,
                                world ->
                                        members(
                                                world.splitInTwo(world.rank() < 2).splitByJvm(),
                                                world)))
                .containsExactly(digits("24"), digits("3"), digits("0"), digits("1"), digits("0"));
    }

    @ParameterizedTest
    @CsvSource({"MIXED", "TCP"})
    void aJvmWithOnlyOneGroupGetsNull(Links links) throws Exception {
        assertThat(
                        links.<Boolean>call(
                                3,
                                world -> world.splitInTwo(world.rank() == 0).splitByJvm() == null))
                .containsExactly(links == Links.TCP, true, links == Links.TCP);
    }

    @OverEveryLink
    void aColorInOnlyOneGroupGetsNullAndTheOthersGoOn(Links links) throws Exception {
        links.run(
                4,
                world -> {
                    Communicator inter = world.splitInTwo(world.rank() < 2);
                    Communicator pair = inter.split(world.rank() % 2 == 0 ? 0 : world.rank(), 0);
                    if (world.rank() % 2 == 0) {
                        assertThat(members(pair, world)).containsExactly(2 - world.rank());
                    } else {
                        assertThat(pair).isNull();
                    }
                    assertThat(members(inter.split(0, 0), world))
                            .isEqualTo(digits(world.rank() < 2 ? "23" : "01"));
                });
    }

    @OverEveryLink
    void callsAndWorkOnOneLaneReadEachOthersResults(Links links) throws Exception {
        links.run(
                4,
                world -> {
                    Communicator row = world.splitOnLane(new int[] {0, 0, 1, 1});
                    Communicator column = world.splitOnLane(new int[] {0, 1, 0, 1});
                    int[] value = {world.rank()};
                    Buffer<int[]> buffer = Buffer.of(value);
                    List.of(
                                    row.allReduceAsync(buffer, buffer, Ops.sum()),
                                    world.startOnLane(() -> value[0] *= value[0]),
                                    column.allReduceAsync(buffer, buffer, Ops.sum()))
                            .forEach(Request::await);
                    assertThat(value).containsExactly(1 + 25);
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
