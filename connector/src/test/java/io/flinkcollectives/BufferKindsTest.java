package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.spi.Buffers;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.Mistakes;
import io.flinkcollectives.testing.OverEveryLink;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.IntBuffer;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

/** What NIO and strided buffers view, and what is refused of them. */
class BufferKindsTest {
    private static ByteBuffer direct(int bytes) {
        return ByteBuffer.allocateDirect(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static int[] contents(Buffer<int[]> buffer) {
        int[] all = new int[buffer.length()];
        Buffers.read(buffer, 0, all, 0, all.length);
        return all;
    }

    @Test
    void aViewStaysWhereThePositionAndLimitWere() {
        IntBuffer nio =
                direct(24).asIntBuffer().put(new int[] {0, 1, 2, 3, 4, 5}).position(1).limit(4);
        Buffer<int[]> buffer = Buffer.of(nio);
        nio.position(0).limit(0);
        assertThat(contents(buffer)).containsExactly(1, 2, 3);
        assertThatThrownBy(() -> Buffers.write(buffer.slice(0, 1), 1, new int[1], 0, 1))
                .isInstanceOf(IndexOutOfBoundsException.class);
    }

    @Test
    void onlyARangeOfAnAccessibleArrayHasOne() {
        int[] array = {0, 1, 2, 3, 4, 5};
        Buffer<int[]> wrapped = Buffer.of(IntBuffer.wrap(array, 1, 5).slice().position(1));
        assertThat(wrapped.array()).isSameAs(array);
        assertThat(wrapped.offset()).isEqualTo(2);
        assertThat(wrapped.strided(2, 2, 2).hasArray()).isTrue();
        Buffer<int[]> readOnly = Buffer.of(IntBuffer.wrap(array).asReadOnlyBuffer());
        assertThat(readOnly.strided(2, 1, 2).isReadOnly()).isTrue();
        for (Buffer<int[]> none :
                List.of(readOnly, wrapped.strided(2, 1, 2), Buffer.of(direct(4).asIntBuffer()))) {
            assertThat(none.hasArray()).isFalse();
            assertThatThrownBy(none::array).hasMessageContaining("no accessible array");
        }
    }

    @Test
    void stridesCountWithoutGaps() {
        Buffer<int[]> ten = Buffer.of(IntStream.range(0, 10).toArray());
        assertThat(contents(ten.strided(3, 2, 4))).containsExactly(0, 1, 4, 5, 8, 9);
        assertThat(contents(ten.strided(3, 2, 4).slice(1, 4))).containsExactly(1, 4, 5, 8);
        assertThat(contents(ten.strided(3, 2, 4).strided(2, 1, 3))).containsExactly(0, 5);
        assertThat(contents(ten.strided(0, 20, 30))).isEmpty();
        Mistakes.assertNamed(
                Map.of(
                        "may not be negative", () -> ten.strided(-1, 1, 1),
                        "runs would overlap", () -> ten.strided(2, 3, 2),
                        "stride 4 is out of range", () -> ten.strided(3, 3, 4),
                        "stride 2147483647 is out of range",
                                () -> ten.strided(3, 1, Integer.MAX_VALUE)));
    }

    @Property(tries = 2000, seed = "1")
    void viewsOverlapIfTheyHaveAByteInCommon(@ForAll long seed) {
        Random random = new Random(seed);
        ByteBuffer memory = random.nextBoolean() ? direct(256) : ByteBuffer.allocate(256);
        BitSet first = new BitSet();
        BitSet second = new BitSet();
        assertThat(
                        Buffers.overlap(
                                randomView(memory, random, first),
                                randomView(memory, random, second)))
                .isEqualTo(first.intersects(second));
    }

    private static Buffer<?> randomView(ByteBuffer memory, Random random, BitSet covered) {
        int start = random.nextInt(32);
        ByteBuffer bytes =
                (random.nextBoolean() ? memory.asReadOnlyBuffer() : memory.duplicate())
                        .position(start);
        int size = random.nextBoolean() ? 1 : Integer.BYTES;
        int count = random.nextInt(5);
        int length = random.nextInt(1, 4);
        int stride = length + random.nextInt(8);
        for (int run = 0; run < count; run++) {
            covered.set(start + run * stride * size, start + (run * stride + length) * size);
        }
        return (size == 1 ? Buffer.of(bytes) : Buffer.of(bytes.asIntBuffer()))
                .strided(count, length, stride);
    }

    private static void assertRefused(String cause, Buffer<int[]> send, Buffer<int[]> receive) {
        assertThat(Links.MEMORY.failure(1, world -> world.allReduce(send, receive, Ops.sum())))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(cause);
    }

    @Test
    void overlapIsRefusedThroughAnyTwoViews() {
        ByteBuffer bytes = direct(32);
        Buffer<int[]> ints = Buffer.of(bytes.asIntBuffer());
        int[] array = new int[8];
        String cause = "send and receive overlap";
        assertRefused(cause, ints.slice(0, 4), Buffer.of(bytes.asIntBuffer().position(3).limit(7)));
        assertRefused(
                cause,
                ints,
                Buffer.of(bytes.duplicate().order(ByteOrder.BIG_ENDIAN).asIntBuffer()));
        assertRefused(cause, ints.strided(2, 1, 2), ints.strided(2, 1, 3));
        assertRefused(
                cause,
                Buffer.of(IntBuffer.wrap(array, 1, 7).asReadOnlyBuffer()),
                Buffer.of(array).slice(0, 7));
    }

    @Test
    void aReadOnlyBufferReceivesNothing() {
        Buffer<int[]> readOnly = Buffer.of(direct(8).asIntBuffer().asReadOnlyBuffer());
        assertRefused("receive is read-only, but allReduce writes to it", readOnly, readOnly);
        assertThat(Links.MEMORY.failure(2, world -> world.broadcast(readOnly, 0)))
                .hasMessageContaining("buffer is read-only");
    }

    @Test
    @SuppressWarnings("unchecked")
    void viewsOfDifferentTypesAreRefused() {
        assertRefused(
                "send holds float but receive holds int",
                (Buffer<int[]>) (Buffer<?>) Buffer.of(direct(4).asFloatBuffer()),
                Buffer.of(direct(4).asIntBuffer()));
    }

    @OverEveryLink
    void oneColumnIsSummedIntoAnother(Links links) throws Exception {
        assertThat(
                        links.call(
                                3,
                                world -> {
                                    int[] matrix = {world.rank(), -1, 7, 10, -1, 7};
                                    Buffer<int[]> all = Buffer.of(matrix);
                                    world.allReduce(
                                            all.strided(2, 1, 3),
                                            all.slice(1, 5).strided(2, 1, 3),
                                            Ops.sum());
                                    return matrix;
                                }))
                .containsExactly(
                        new int[] {0, 3, 7, 10, 30, 7},
                        new int[] {1, 3, 7, 10, 30, 7},
                        new int[] {2, 3, 7, 10, 30, 7});
    }

    @OverEveryLink
    void aStringIsBroadcast(Links links) throws Exception {
        String text = "a CharBuffer without an array";
        assertThat(
                        links.call(
                                3,
                                world -> {
                                    CharBuffer chars =
                                            world.rank() == 0
                                                    ? CharBuffer.wrap(text)
                                                    : direct(2 * text.length()).asCharBuffer();
                                    world.broadcast(Buffer.of(chars), 0);
                                    return chars.toString();
                                }))
                .containsOnly(text);
    }
}
