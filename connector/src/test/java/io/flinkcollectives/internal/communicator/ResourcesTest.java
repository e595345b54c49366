package io.flinkcollectives.internal.communicator;

import static org.apache.flink.util.Preconditions.checkState;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.sun.management.ThreadMXBean;
import com.sun.management.UnixOperatingSystemMXBean;
import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.context.Lanes;
import io.flinkcollectives.internal.link.Header;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Exchange;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import io.flinkcollectives.testing.Scenario;
import java.lang.management.ManagementFactory;
import java.util.EnumSet;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;

/** What a group costs in sockets, threads, garbage and bytes between nodes. */
class ResourcesTest {
    private static long descriptors() {
        return ((UnixOperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean())
                .getOpenFileDescriptorCount();
    }

    private static long threads() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("collectives-"))
                .count();
    }

    private static void splitAndCall(Communicator world, int times) {
        for (int i = 0; i < times; i++) {
            Communicator all = world.split(0, i * world.rank() % 3);
            all.allToAllAsync(Buffer.of(new int[3]), Buffer.of(new int[3])).await();
            all.barrier();
        }
    }

    @OverEveryLink
    void splittingInALoopOpensNoMoreSocketsOrThreads(Links links) throws Exception {
        long before = descriptors();
        links.run(
                3,
                world -> {
                    splitAndCall(world, 300);
                    // On each lane, a rank has a socket for each peer and a selector of two
                    // descriptors.
                    assertThat(descriptors() - before)
                            .isLessThanOrEqualTo(3 * Lanes.COUNT * 4 + 20);
                    assertThat(threads()).isLessThanOrEqualTo(3 * Lanes.COUNT + 2);
                });
    }

    @OverEveryLink
    void groupsLeaveNothingBehindEvenWhenTheyFail(Links links) throws Exception {
        links.run(3, world -> splitAndCall(world, 1));
        long before = descriptors();
        for (int i = 0; i < 15; i++) {
            int splits = i % 3;
            assertThat(
                            links.failure(
                                    3,
                                    world -> {
                                        splitAndCall(world, splits);
                                        world.barrierAsync();
                                        checkState(world.rank() != splits, "planned");
                                        world.barrier();
                                    }))
                    .hasMessage("planned");
        }
        await().untilAsserted(() -> assertThat(threads()).isZero());
        assertThat(descriptors()).isLessThanOrEqualTo(before);
    }

    private static long bytesBetweenNodes(int... placement) throws Exception {
        Scenario allReduce =
                Scenario.of(Kind.ALL_REDUCE, placement.length, Elements.DOUBLES, 1 << 17);
        return ThreadGroupRunner.call(
                        placement,
                        new Configuration(),
                        world -> {
                            allReduce.check(world);
                            return world.context().self().lanes().bytesOverTcp();
                        })
                .stream()
                .mapToLong(Long::longValue)
                .sum();
    }

    @Test
    void twoNodesOfTwoRanksExchangeNoMorePayloadThanTwoRanks() throws Exception {
        long payload = bytesBetweenNodes(0, 1) - 2 * Header.BYTES;
        assertThat(payload).isEqualTo(2 << 20);
        // Two workers on each node send two messages each.
        assertThat(bytesBetweenNodes(0, 0, 1, 1) - 8 * Header.BYTES).isEqualTo(payload);
        assertThat(bytesBetweenNodes(0, 1, 1, 0) - 8 * Header.BYTES).isEqualTo(payload);
    }

    @OverEveryLink
    void aWarmCallAllocatesNothingThatGrowsWithItsSize(Links links) throws Exception {
        ThreadMXBean meter = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        for (Kind kind : EnumSet.range(Kind.BROADCAST, Kind.EXCLUSIVE_SCAN)) {
            Scenario twoMebibytes =
                    new Scenario(
                            new Exchange(kind, 3, 3, 0, List.of()),
                            Elements.DOUBLES,
                            1 << 18,
                            false,
                            true);
            links.run(
                    3,
                    world -> {
                        Scenario.Part part = twoMebibytes.part(world.rank());
                        // A long wait makes some garbage too, so the least of several calls counts.
                        long least = Long.MAX_VALUE;
                        int limit = 16 << 10;
                        for (int i = 0; i < 200 && world.allReduce(least, Ops.max()) > limit; i++) {
                            long before = meter.getCurrentThreadAllocatedBytes();
                            part.run(world);
                            least =
                                    Math.min(
                                            least, meter.getCurrentThreadAllocatedBytes() - before);
                        }
                        assertThat(least).as("%s", kind).isLessThanOrEqualTo(limit);
                    });
        }
    }
}
