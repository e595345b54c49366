package io.flinkcollectives.internal.communicator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.LogCapture;
import io.flinkcollectives.testing.Placements;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A rank that folds for its node, on others' data and between its messages. */
class FoldingWorkerTest {
    /** The first two ranks are one group. One rank of the other expects a wrong length. */
    @ParameterizedTest
    @CsvSource({
        "0001, 2, 2",
        "0001, 2, 4",
        "0001, 2, 0",
        "0011, 3, 2",
        "0110, 3, 4",
        "01201, 4, 2"
    })
    void twoGroupsThatDisagreeOnABlockAreToldWhoseItIs(String placement, int odd, int length) {
        assertThatThrownBy(
                        () ->
                                ThreadGroupRunner.call(
                                        Placements.parse(placement),
                                        new Configuration(),
                                        world -> {
                                            Communicator inter = world.splitInTwo(world.rank() < 2);
                                            // One array for both, in ranges that do not overlap.
                                            Buffer<int[]> all = Buffer.of(new int[20]);
                                            inter.reduceScatter(
                                                    all.slice(0, 3 * inter.remoteSize()),
                                                    all.slice(10, world.rank() == odd ? length : 3),
                                                    Ops.sum());
                                            return true;
                                        }))
                .isInstanceOf(CollectiveException.class)
                .hasMessageMatching(
                        ".*: rank [01] sends 3 elements but rank " + odd + " expects " + length);
    }

    @Test
    void aRankMayReuseItsListOnceAScanHasReturned() throws Exception {
        ThreadGroupRunner.call(
                Placements.parse("0001"),
                new Configuration(),
                world -> {
                    List<String> own = new ArrayList<>();
                    for (int i = 0; i < 3000; i++) {
                        own.add(i + ";");
                        List<String> prefixes =
                                world.values(Types.STRING)
                                        .foldEach(
                                                Kind.EXCLUSIVE_SCAN, own, String::concat, 0, false);
                        own.clear();
                        assertThat(prefixes.get(0))
                                .isEqualTo(
                                        world.rank() == 0 ? null : (i + ";").repeat(world.rank()));
                    }
                    return true;
                });
    }

    @Test
    void aSlowOpIsNotTakenForASilentLink() throws Exception {
        Configuration options =
                new Configuration()
                        .set(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT, Duration.ofMillis(750));
        AtomicBoolean wasSlow = new AtomicBoolean();
        try (LogCapture log = new LogCapture()) {
            Op<int[]> slow =
                    Ops.elementWise(
                            int[].class,
                            1,
                            (left, l, right, r, out, o, length) -> {
                                if (!wasSlow.getAndSet(true)) {
                                    // The fourth line comes after 8 fifths of the timeout.
                                    await().until(
                                                    () ->
                                                            log.text()
                                                                            .split(
                                                                                    "Missing: rank"
                                                                                            + " 0",
                                                                                    -1)
                                                                            .length
                                                                    > 4);
                                }
                            });
            ThreadGroupRunner.call(
                    Placements.parse("01"),
                    options,
                    world -> {
                        world.barrier();
                        if (world.rank() == 1) {
                            await().until(() -> log.text().contains("Missing: rank 1"));
                        }
                        Buffer<int[]> buffer = Buffer.of(new int[200_000]);
                        world.reduce(buffer, buffer, slow, 0);
                        world.barrier();
                        return true;
                    });
        }
        assertThat(wasSlow).isTrue();
    }
}
