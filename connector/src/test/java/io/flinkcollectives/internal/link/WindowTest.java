package io.flinkcollectives.internal.link;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.net.ByteStream;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.LinkCost;
import io.flinkcollectives.internal.schedule.RecentSchedules;
import io.flinkcollectives.internal.schedule.Schedule;
import io.flinkcollectives.internal.schedule.Transfer;
import io.flinkcollectives.spi.Buffers;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.WaitListener;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.Selector;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** One message between direct buffers, over a stream that cuts it anywhere. */
class WindowTest {
    private static final int LENGTH = 80_000;

    /** Counts the bytes that it is given in a rank's own memory. */
    private static final class Pipe implements ByteStream {
        final ByteBuffer bytes = ByteBuffer.allocate(Header.BYTES + LENGTH * Long.BYTES);
        final List<Buffer<long[]>> buffers;
        final Random random;
        int taken;
        long uncopied;

        Pipe(List<Buffer<long[]>> buffers, Random random) {
            this.buffers = buffers;
            this.random = random;
        }

        private int cut(ByteBuffer given, int available) {
            int count =
                    Math.min(
                            Math.min(given.remaining(), available),
                            random.nextInt(random.nextBoolean() && taken > 100 ? 50_000 : 20));
            if (buffers.stream().anyMatch(buffer -> Buffers.overlap(buffer, Buffer.of(given)))) {
                uncopied += count;
            }
            return count;
        }

        @Override
        public int read(ByteBuffer into) {
            int count = cut(into, bytes.position() - taken);
            into.put(bytes.array(), taken, count);
            taken += count;
            return count;
        }

        @Override
        public int write(ByteBuffer from) {
            int count = cut(from, bytes.remaining());
            bytes.put(from.slice().limit(count));
            from.position(from.position() + count);
            return count;
        }

        @Override
        public void watch(Selector selector, int operations) {}

        @Override
        public void close() {}
    }

    @Property(tries = 20, seed = "1", shrinking = ShrinkingMode.OFF)
    void everyByteGoesFromOneBufferToTheOtherUncopied(@ForAll long seed) throws IOException {
        Random random = new Random(seed);
        List<Buffer<long[]>> buffers = List.of(direct(random), direct(random));
        long[] sent = random.longs(LENGTH).toArray();
        Buffers.write(buffers.get(0), 0, sent, 0, LENGTH);
        Pipe pipe = new Pipe(buffers, random);
        Chunks chunks = Chunks.borrow(null);
        try {
            ActiveTransfer send = start(0, pipe, chunks);
            ActiveTransfer receive = start(1, pipe, chunks);
            while (!receive.done) {
                send.advance(LENGTH);
                receive.advance(LENGTH);
            }
            assertThat(send.done).isTrue();
        } finally {
            chunks.release();
        }
        long[] received = new long[LENGTH];
        Buffers.read(buffers.get(1), 0, received, 0, LENGTH);
        assertThat(Arrays.mismatch(received, sent)).isEqualTo(-1);
        assertThat(pipe.uncopied).isEqualTo(2L * LENGTH * Long.BYTES);
    }

    /** Returns a buffer that may have long runs. */
    private static Buffer<long[]> direct(Random random) {
        ByteBuffer bytes =
                ByteBuffer.allocateDirect((LENGTH + 20) * Long.BYTES)
                        .order(ByteOrder.LITTLE_ENDIAN);
        return Buffer.of(bytes.position(5).asLongBuffer())
                .strided(10, LENGTH / 10, LENGTH / 10 + random.nextInt(2));
    }

    /** Returns a rank's only transfer in a broadcast from rank 0 to rank 1. */
    @SuppressWarnings("unchecked")
    private static ActiveTransfer start(int rank, Pipe pipe, Chunks chunks) {
        Groups groups = new Groups(new int[] {0, 1}, new int[] {0, 1}, 2, rank);
        Buffer<long[]> buffer = pipe.buffers.get(rank);
        Call<long[]> call =
                (Call<long[]>) Calls.check(Kind.BROADCAST, groups, buffer, buffer, null, 0, null);
        CallId id = new CallId(0, 1, 0, call.signature());
        Cargo cargo = new BufferCargo<>(id, call, any -> call, new Tiles<>(call.type()));
        Schedule schedule =
                new RecentSchedules(AlgorithmChoice.DIRECT)
                        .plan(cargo, Facts.of(call, call.nodeMap(), false, LinkCost.ASSUMED));
        cargo.begin(schedule);
        Transfer plan = schedule.steps().get(0).get(0);
        DataLink link =
                new DataLink(
                        CompletableFuture.completedFuture(pipe),
                        false,
                        new Waiter(null, WaitListener.NONE));
        Route route = new Route(id, groups, link, chunks, 0);
        return rank == 0 ? cargo.send(plan, route) : cargo.receive(plan, route);
    }
}
