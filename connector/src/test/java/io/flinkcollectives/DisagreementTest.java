package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.typeinfo.Types;

/** Ranks that make different calls get an error that names them, and never a hang. */
class DisagreementTest {
    private static Buffer<int[]> ints(int length) {
        return Buffer.of(new int[length]);
    }

    /** Rank 2 of 4 does the odd thing. */
    private static void check(Links links, Links.Action usual, Links.Action odd, String... named) {
        assertThat(links.failure(4, world -> (world.rank() == 2 ? odd : usual).run(world)))
                .isInstanceOf(CollectiveException.class)
                .hasMessageContaining("rank 2")
                .hasMessageContainingAll(named);
    }

    @OverEveryLink
    void onTheOperation(Links links) {
        check(
                links,
                world -> world.allGather(ints(1), ints(4)),
                world -> world.allReduce(1, Ops.sum()),
                "allGather(int[1])",
                "allReduce(int[1], sum)",
                "round 0");
        check(links, world -> world.split(0, 0), Communicator::barrier, "split", "barrier");
    }

    @OverEveryLink
    void onTheOp(Links links) {
        check(
                links,
                world -> world.allReduce(1, Ops.sum()),
                world -> world.allReduce(1, Ops.max()),
                "sum",
                "max");
    }

    @OverEveryLink
    void onTheType(Links links) {
        check(
                links,
                world -> world.allReduce(1, Ops.sum()),
                world -> world.allReduce(1f, Ops.sum()),
                "int[1]",
                "float[1]");
        check(
                links,
                world -> world.values(Types.LIST(Types.INT)).allGather(List.of(1)),
                world -> world.values(Types.LIST(Types.FLOAT)).allGather(List.of(1f)),
                "type");
    }

    @OverEveryLink
    void onTheRoot(Links links) {
        check(
                links,
                world -> world.broadcast(ints(1), 0),
                world -> world.broadcast(ints(1), 2),
                "root 0",
                "root 2");
        check(
                links,
                world -> world.gather(ints(1), ints(4), 2),
                world -> world.gather(ints(1), ints(4), 0),
                "root 0",
                "root 2");
    }

    @OverEveryLink
    void onTheRootOfAnInterCommunicator(Links links) {
        for (int claim : new int[] {Communicator.ROOT, Communicator.NO_RANK}) {
            assertThat(
                            links.failure(
                                    4,
                                    world ->
                                            world.splitInTwo(world.rank() < 2)
                                                    .broadcast(
                                                            ints(1), world.rank() < 2 ? claim : 0)))
                    .isInstanceOf(CollectiveException.class)
                    .hasMessageContaining("broadcast");
        }
    }

    @OverEveryLink
    void onTheTopology(Links links) {
        check(
                links,
                world -> world.neighborAllGather(ints(1), ints(2), Topology.ring(4)),
                world -> world.neighborAllGather(ints(1), ints(2), Topology.cartesian(4)),
                "topology");
    }

    @OverEveryLink
    void onTheCountsOfBlocks(Links links) {
        check(
                links,
                world -> world.gather(ints(1), ints(4), 0),
                world -> world.gather(ints(2), null, 0),
                "sends 2",
                "expects 1");
        int[] ones = {1, 1, 1, 1};
        check(
                links,
                world -> world.allToAll(ints(4).blocks(ones), ints(4)),
                world -> world.allToAll(ints(4).blocks(new int[] {0, 2, 1, 1}), ints(4)),
                "expects 1");
        check(
                links,
                world -> world.allGather(ints(1), ints(4)),
                world -> world.allGather(ints(1), ints(4).blocks(new int[] {2, 0, 1, 1})),
                "counts");
    }

    @OverEveryLink
    void onTheLengthWithNoOutput(Links links) {
        for (int length : new int[] {0, 4096}) {
            List<int[]> outputs = List.of(new int[length], new int[length + 1]);
            assertThat(
                            links.failure(
                                    2,
                                    world -> {
                                        int[] output = outputs.get(world.rank());
                                        world.allReduce(
                                                Buffer.of(
                                                        IntStream.rangeClosed(1, output.length)
                                                                .toArray()),
                                                Buffer.of(output),
                                                Ops.sum());
                                    }))
                    .isInstanceOf(CollectiveException.class)
                    .hasMessageContainingAll("int[" + length + "]", "int[" + (length + 1) + "]");
            assertThat(outputs)
                    .allSatisfy(output -> assertThat(output).isEqualTo(new int[output.length]));
        }
    }

    @OverEveryLink
    void aSkippedCall(Links links) {
        check(
                links,
                world -> world.broadcast(ints(1), 0),
                world -> {},
                "broadcast",
                "the end of the round");
    }

    @OverEveryLink
    void aSkippedCallOnASubCommunicator(Links links) {
        check(
                links,
                world -> world.split(0, 0).barrier(),
                world -> world.split(0, 0),
                "skipped",
                "barrier");
    }

    @OverEveryLink
    void aSkippedCallThatNobodyWaitsFor(Links links) {
        check(
                links,
                world -> world.split(world.rank() / 2, 0).broadcast(ints(1), 1),
                world -> world.split(1, 0),
                "skipped",
                "broadcast");
    }
}
