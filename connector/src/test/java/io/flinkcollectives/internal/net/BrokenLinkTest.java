package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.LogCapture;
import io.flinkcollectives.testing.OverEveryLink;
import java.time.Duration;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.junit.jupiter.api.Test;

class BrokenLinkTest {
    private static final NodeSettings SETTINGS = RelayedPair.settings(Duration.ofSeconds(1), null);

    private static void assertBothFail(RelayedPair pair, String... named) {
        assertThat(pair.failures(Communicator::barrier))
                .allSatisfy(
                        failure ->
                                assertThat(failure)
                                        .isInstanceOf(CollectiveException.class)
                                        .hasMessageContainingAll(named));
    }

    @Test
    void aResetWakesBothRanksWithOneCause() throws Exception {
        try (RelayedPair pair = new RelayedPair(SETTINGS)) {
            pair.assertWorks();
            pair.link().reset();
            assertBothFail(pair, "In barrier", "the link from rank", "127.0.0.1");
            assertThat(
                            pair.failures(Communicator::barrier).stream()
                                    .map(Throwable::getMessage)
                                    .distinct())
                    .hasSize(1);
        }
    }

    @Test
    void anUnreachablePeerIsNamedWithItsAddress() throws Exception {
        try (RelayedPair pair = new RelayedPair(SETTINGS)) {
            pair.link().silence();
            assertBothFail(pair, "rank 1", "cannot reach " + pair.link().address());
        }
    }

    @Test
    void aSilentLinkFailsTheGroup() throws Exception {
        try (RelayedPair pair = new RelayedPair(SETTINGS)) {
            pair.assertWorks();
            pair.link().silence();
            assertBothFail(pair, "has been silent for 1000 ms");
        }
    }

    @Test
    void aSilentHostFailsTheGroup() throws Exception {
        try (RelayedPair pair = new RelayedPair(SETTINGS)) {
            pair.assertWorks();
            pair.link().silence();
            pair.control.silence();
            assertBothFail(pair, "control link");
        }
    }

    @OverEveryLink
    void aSlowRankIsLoggedAndDoesNotFailTheGroup(Links links) throws Exception {
        Configuration options =
                links.options()
                        .set(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT, Duration.ofMillis(750));
        try (LogCapture log = new LogCapture()) {
            assertThat(
                            ThreadGroupRunner.<Integer>call(
                                    links.placement(4),
                                    options,
                                    world -> {
                                        if (world.rank() == 2) {
                                            // The fourth line comes after 8 fifths of the timeout.
                                            await().until(
                                                            () ->
                                                                    log.text()
                                                                                    .split(
                                                                                            "has waited",
                                                                                            -1)
                                                                                    .length
                                                                            > 4);
                                        }
                                        return world.allReduce(world.rank(), Ops.sum());
                                    }))
                    .containsExactly(6, 6, 6, 6);
            assertThat(log.text().lines().filter(line -> line.contains("Missing")))
                    .isNotEmpty()
                    .allMatch(
                            line ->
                                    line.matches(
                                            ".*allReduce.* Missing: rank 2 at 127.0.0.1:\\d+\\."));
        }
    }
}
