package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.Secret;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;

class NodeTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    private static DefaultNode acquire(String key, String range) throws IOException {
        return DefaultNode.acquire(
                key,
                new NodeSettings(
                        "127.0.0.1", "127.0.0.1", range, false, Duration.ofSeconds(30), null));
    }

    private static int portOf(DefaultNode node) {
        return node.listen(Secret.random(), (connection, from, channel) -> connection.close())
                .port();
    }

    private static boolean canBind(InetAddress address, int port) {
        return catchThrowable(() -> new ServerSocket(port, 1, address).close()) == null;
    }

    @Test
    void bindsWithinItsRangeOrStatesTheRange() throws IOException {
        // Below the ephemeral ports, which any other connection may take at any time.
        int low =
                new Random()
                        .ints(20_000, 30_000)
                        .filter(
                                port ->
                                        IntStream.range(port, port + 3)
                                                .allMatch(next -> canBind(LOOPBACK, next)))
                        .findFirst()
                        .orElseThrow();
        String range = low + "-" + (low + 2);
        try (ServerSocket taken = new ServerSocket(low, 1, LOOPBACK);
                DefaultNode first = acquire("first", range);
                DefaultNode second = acquire("second", range)) {
            assertThat(List.of(taken.getLocalPort(), portOf(first), portOf(second)))
                    .containsExactlyInAnyOrder(low, low + 1, low + 2);
            assertThatThrownBy(() -> acquire("third", range))
                    .hasMessageContaining("collectives.port-range " + range);
        }
        assertThat(canBind(LOOPBACK, low + 1)).isTrue();
    }

    @Test
    void usersOfOneKeyShareANodeUntilTheLastCloses() throws IOException {
        try (DefaultNode node = acquire("shared", "0")) {
            try (DefaultNode again = acquire("shared", "0")) {
                assertThat(again).isSameAs(node);
            }
            assertThat(canBind(LOOPBACK, portOf(node))).isFalse();
        }
    }

    @Test
    void worksOverIpv6() throws Exception {
        assumeTrue(
                canBind(InetAddress.getAllByName("::1")[0], 0), "this host has no IPv6 loopback");
        Configuration options = new Configuration();
        assertThat(
                        ThreadGroupRunner.<Integer>call(
                                new int[] {0, 1, 2},
                                options,
                                NodeSettings.of(options, "::1", "::1", null),
                                world -> world.allReduce(1 << world.rank(), Ops.sum())))
                .containsExactly(7, 7, 7);
        assertThat(new Address("::1", 7, UUID.randomUUID(), UUID.randomUUID()))
                .hasToString("[::1]:7");
    }
}
