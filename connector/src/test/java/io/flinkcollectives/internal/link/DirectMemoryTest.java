package io.flinkcollectives.internal.link;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.Scenario;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class DirectMemoryTest {
    private static long directBytes() {
        return ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .mapToLong(BufferPoolMXBean::getTotalCapacity)
                .sum();
    }

    /** Six collectives on each of 16 slots. */
    @Test
    void callsBeyondTheDirectMemoryGoThroughTheHeap() throws Exception {
        long before = directBytes();
        List<Chunks> running = Stream.generate(() -> Chunks.borrow(null)).limit(6 * 16).toList();
        try {
            for (Chunks chunks : running) {
                IntStream.range(0, 8).forEach(send -> chunks.forSending(chunks.assign(send == 0)));
                chunks.forReceiving(Long.BYTES);
            }
            assertThat(directBytes() - before).isLessThanOrEqualTo(30 << 20);
            Links.TCP.run(
                    3,
                    world -> {
                        for (Kind kind : EnumSet.range(Kind.BROADCAST, Kind.EXCLUSIVE_SCAN)) {
                            Scenario.of(kind, 3, Elements.DOUBLES, 30_000).check(world);
                        }
                    });
        } finally {
            running.forEach(Chunks::release);
        }
        Chunks next = Chunks.borrow(null);
        assertThat(next.forReceiving(Long.BYTES).bytes().isDirect()).isTrue();
        next.release();
    }

    @Test
    void aVeryWideOpTakesNoMoreThanAnother() throws Exception {
        int width = 1 << 20;
        Op<long[]> sum =
                Ops.elementWise(
                        long[].class,
                        width,
                        (left, leftAt, right, rightAt, out, outAt, length) -> {
                            for (int i = 0; i < length; i++) {
                                out[outAt + i] = left[leftAt + i] + right[rightAt + i];
                            }
                        });
        long before = directBytes();
        Links.TCP.run(
                2,
                world -> {
                    long[] values = new long[width];
                    Arrays.fill(values, world.rank() + 1);
                    world.allReduce(Buffer.of(values), Buffer.of(values), sum);
                    assertThat(Arrays.stream(values).sum()).isEqualTo(3L * width);
                    assertThat(directBytes() - before).isLessThan(3 << 20);
                });
    }
}
