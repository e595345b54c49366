package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/** The forms of in place that the properties do not draw. */
class InPlaceTest {
    @OverEveryLink
    void allGatherLeavesTheGapUntouched(Links links) throws Exception {
        links.run(
                3,
                world -> {
                    for (boolean sameBufferTwice : List.of(false, true)) {
                        int[] all = new int[8];
                        Arrays.fill(all, -1);
                        Buffer<int[]> blocks =
                                Buffer.of(all).blocks(new int[] {2, 1, 3}, new int[] {6, 0, 2});
                        Buffer<int[]> own = blocks.block(world.rank());
                        for (int i = 0; i < own.length(); i++) {
                            all[own.offset() + i] = 10 * world.rank() + i;
                        }
                        world.allGather(sameBufferTwice ? blocks : own, blocks);
                        assertThat(all).containsExactly(10, -1, 20, 21, 22, -1, 0, 1);
                    }
                });
    }

    @OverEveryLink
    void reduceScatterWithOneBufferWritesThisRanksBlock(Links links) throws Exception {
        assertThat(
                        links.call(
                                3,
                                world -> {
                                    Buffer<int[]> buffer =
                                            Buffer.of(
                                                    IntStream.of(1, 10, 100)
                                                            .map(unit -> unit << world.rank())
                                                            .toArray());
                                    world.reduceScatter(buffer, buffer, Ops.sum());
                                    return buffer.array();
                                }))
                .containsExactly(
                        new int[] {7, 10, 100}, new int[] {2, 70, 200}, new int[] {4, 40, 700});
    }

    @OverEveryLink
    void disjointPartsOfOneArrayDoNotOverlap(Links links) throws Exception {
        assertThat(
                        links.call(
                                2,
                                world -> {
                                    Buffer<int[]> both =
                                            Buffer.of(
                                                    new int[] {
                                                        10 * world.rank(),
                                                        -1,
                                                        10 * world.rank() + 1,
                                                        -1
                                                    });
                                    int[] ones = {1, 1};
                                    world.allToAll(
                                            both.blocks(ones, new int[] {0, 2}),
                                            both.blocks(ones, new int[] {1, 3}));
                                    return both.array();
                                }))
                .containsExactly(new int[] {0, 0, 1, 10}, new int[] {10, 1, 11, 11});
    }
}
