package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Mistakes;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BufferTest {
    private final Buffer<int[]> ten = Buffer.of(new int[10]);

    @Test
    void viewsEveryPrimitiveArray() {
        assertThat(
                        List.of(
                                        Buffer.of(new double[1]),
                                        Buffer.of(new float[2]),
                                        Buffer.of(new long[3]),
                                        Buffer.of(new int[4]),
                                        Buffer.of(new short[5]),
                                        Buffer.of(new char[6]),
                                        Buffer.of(new byte[7]),
                                        Buffer.of(new boolean[8]))
                                .stream()
                                .map(Buffer::length))
                .containsExactly(1, 2, 3, 4, 5, 6, 7, 8);
    }

    @Test
    void slicesAndBlocksAreRelativeAndNeverCopy() {
        Buffer<int[]> block = ten.slice(2, 7).blocks(new int[] {1, 0, 3}).block(2);
        assertThat(block.array()).isSameAs(ten.array());
        assertThat(List.of(block.offset(), block.length())).containsExactly(3, 3);
    }

    @Test
    void doesNotFollowLaterChangesToItsCounts() {
        int[] counts = {2};
        int[] displacements = {4};
        Buffer<int[]> blocks = ten.blocks(counts, displacements);
        counts[0] = 9;
        displacements[0] = 9;
        assertThat(List.of(blocks.block(0).offset(), blocks.block(0).length()))
                .containsExactly(4, 2);
    }

    @Test
    void namesABadArgument() {
        Map<String, Runnable> mistakes =
                Map.of(
                        "offset 8 and length 3", () -> ten.slice(8, 3),
                        "length -1", () -> ten.slice(0, -1),
                        "negative count -1", () -> ten.blocks(new int[] {1, -1}),
                        "displacement 9", () -> ten.blocks(new int[] {2}, new int[] {9}),
                        "2 displacements", () -> ten.blocks(new int[1], new int[2]),
                        "array's limit", () -> ten.blocks(new int[] {Integer.MAX_VALUE, 1}),
                        "Block 1 is out of range", () -> ten.blocks(new int[1]).block(1),
                        "blocks(counts) first", () -> ten.block(0),
                        "not a primitive array", () -> Buffer.ofArray(new String[1]));
        Mistakes.assertNamed(mistakes);
    }
}
