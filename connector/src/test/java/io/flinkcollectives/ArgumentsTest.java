package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.math.BigDecimal;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.typeinfo.Types;
import org.junit.jupiter.api.Test;

/** A bad argument on one rank is named there, and fails the ranks that wait for it. */
class ArgumentsTest {
    private static Buffer<int[]> ints(int length) {
        return Buffer.of(new int[length]);
    }

    private static Map<String, Consumer<Communicator>> onOneGroup() {
        Buffer<int[]> shared = ints(8);
        Map<String, Consumer<Communicator>> mistakes = new LinkedHashMap<>();
        mistakes.put("root 2 is out of range", world -> world.broadcast(ints(1), 2));
        mistakes.put(
                "root -2 is out of range",
                world -> world.values(Types.INT).gather(1, Communicator.ROOT));
        mistakes.put("receive is null", world -> world.gather(ints(1), null, 1));
        mistakes.put("op is null", world -> world.allReduceAsync(ints(1), ints(1), null));
        mistakes.put("length 3 of send does not divide", world -> world.allToAll(ints(3), ints(4)));
        mistakes.put(
                "must have 2 blocks, but has 3",
                world -> world.allGather(ints(0), ints(0).blocks(new int[3])));
        mistakes.put(
                "sends 1 elements to itself", world -> world.scan(ints(1), ints(2), Ops.sum()));
        mistakes.put(
                "takes no blocks in send",
                world -> world.allGather(ints(2).blocks(new int[] {1, 1}), ints(4)));
        mistakes.put(
                "blocks of receive overlap",
                world ->
                        world.allGather(
                                ints(2), ints(3).blocks(new int[] {2, 2}, new int[] {0, 1})));
        mistakes.put(
                "send and receive overlap",
                world -> world.allReduce(shared.slice(0, 4), shared.slice(1, 4), Ops.sum()));
        mistakes.put("own block", world -> world.allGather(shared.slice(0, 4), shared));
        mistakes.put(
                "multiple of the width 2",
                world -> world.reduceScatter(ints(2), ints(1), Ops.minLoc()));
        mistakes.put("does not work on double", world -> world.allReduce(1.0, Ops.xor()));
        mistakes.put("BigDecimal", world -> world.allReduce(BigDecimal.ONE, Ops.sum()));
        mistakes.put(
                "topology must have 2 ranks",
                world -> world.neighborAllGather(ints(1), ints(2), Topology.ring(3)));
        mistakes.put(
                "values must have 2 entries",
                world -> world.values(Types.INT).allToAll(List.of(1)));
        mistakes.put("remoteSize needs", Communicator::remoteSize);
        mistakes.put("merge needs", Communicator::merge);
        return mistakes;
    }

    private static void check(
            Links links,
            Map<String, Consumer<Communicator>> mistakes,
            UnaryOperator<Communicator> derive) {
        mistakes.forEach(
                (name, mistake) ->
                        assertThat(
                                        links.failure(
                                                2,
                                                world -> {
                                                    Communicator communicator = derive.apply(world);
                                                    if (world.rank() == 1) {
                                                        mistake.accept(communicator);
                                                    }
                                                    assertThatThrownBy(communicator::barrier)
                                                            .hasMessageContaining(name);
                                                }))
                                .isInstanceOf(IllegalArgumentException.class)
                                .hasMessageContaining(name));
    }

    @OverEveryLink
    void namesTheArgument(Links links) {
        check(links, onOneGroup(), world -> world);
    }

    @OverEveryLink
    void anInterCommunicatorRefusesScansNeighboursAndInPlace(Links links) {
        Buffer<int[]> one = ints(1);
        check(
                links,
                Map.of(
                        "has no scan", inter -> inter.scan(one, ints(1), Ops.sum()),
                        "has no exclusiveScan",
                                inter -> inter.values(Types.INT).exclusiveScan(1, 0, Ops.sum()),
                        "has no neighborAllGather",
                                inter -> inter.neighborAllGather(one, ints(2), Topology.ring(2)),
                        "no in-place calls", inter -> inter.allReduce(one, one, Ops.sum()),
                        "has no splitInTwo", inter -> inter.splitInTwo(true)),
                world -> world.splitInTwo(world.rank() == 0));
    }

    @Test
    void aSplitNeedsBothGroups() {
        assertThat(Links.MEMORY.failure(2, world -> world.splitInTwo(true)))
                .hasMessageContaining("needs two groups");
    }

    @Test
    void catchingTheErrorDoesNotSaveTheGroup() {
        assertThat(
                        Links.MEMORY.failure(
                                2,
                                world ->
                                        assertThatThrownBy(() -> world.broadcast(ints(1), 9))
                                                .isNotNull()))
                .isInstanceOf(CollectiveException.class)
                .hasMessageContaining("root 9");
    }
}
