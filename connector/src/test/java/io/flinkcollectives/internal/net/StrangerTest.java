package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.testing.LogCapture;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Whatever else connects to a node's port is dropped, and the node's group goes on. */
class StrangerTest {
    private static final NodeSettings SETTINGS = RelayedPair.settings(Duration.ofSeconds(2), null);

    private LogCapture log;
    private RelayedPair pair;
    private Address hub;

    @BeforeEach
    void startGroup() throws Exception {
        log = new LogCapture();
        pair = new RelayedPair(SETTINGS);
        hub = pair.hub.address();
        pair.assertWorks();
    }

    @AfterEach
    void theGroupStillWorksAndTheSecretIsNowhere() {
        try {
            pair.assertWorks();
            byte[] secret = pair.hub.secret().bytes();
            assertThat(pair.link().hasCarried(secret) || pair.control.hasCarried(secret)).isFalse();
            assertThat(log.text() + pair.hub.secret())
                    .doesNotContain(
                            Arrays.toString(secret),
                            HexFormat.of().formatHex(secret),
                            Base64.getEncoder().encodeToString(secret));
        } finally {
            pair.close();
            log.close();
        }
    }

    private void assertDropped(byte[] sent, String reason) throws IOException {
        try (Socket socket = new Socket(hub.host(), hub.port())) {
            socket.getOutputStream().write(sent);
            assertThat(socket.getInputStream().readAllBytes()).as("only a challenge").hasSize(16);
        } catch (SocketException reset) {
            assertThat(sent).as("only unread bytes cause a reset").isNotEmpty();
        }
        awaitLog(reason);
    }

    private void awaitLog(String reason) {
        await().untilAsserted(
                        () -> assertThat(log.text()).contains("Dropped a connection", reason));
    }

    @Test
    void aPeerWithoutTheSecret() throws IOException {
        assertThatThrownBy(pair.node(SETTINGS).dial(hub, Secret.random(), 0, 0)::join)
                .hasMessageContaining("cannot reach " + hub);
        awaitLog("does not know this attempt's secret");
    }

    @Test
    void aStaleAttempt() throws IOException {
        DefaultNode node = pair.node(SETTINGS);
        Address former = new Address(hub.host(), hub.port(), hub.node(), UUID.randomUUID());
        assertThatThrownBy(node.dial(former, pair.hub.secret(), 0, 0)::join)
                .hasMessageContaining("cannot reach");
        awaitLog("endpoint that is not here");
    }

    @Test
    void aReplayOfARealConnection() throws IOException {
        assertDropped(pair.control.sentByClient(), "does not know");
    }

    @Test
    void garbage() throws IOException {
        byte[] garbage = new byte[4096];
        new Random(1).nextBytes(garbage);
        assertDropped(garbage, "not here");
    }

    @Test
    void anOversizedFrame() throws IOException {
        assertDropped(ByteBuffer.allocate(100).putInt(Integer.MAX_VALUE).array(), "not here");
    }

    @Test
    void anIdleConnection() throws IOException {
        assertDropped(new byte[0], "no answer within 2000 ms");
    }

    @Test
    void anOversizedFrameFromAPeerThatNeverJoined() throws IOException {
        try (Connection connection =
                pair.node(SETTINGS).dial(hub, pair.hub.secret(), 0, 0).join()) {
            connection.write(ByteBuffer.allocate(4).putInt(0, FrameDecoder.MAX_BYTES + 1));
            await().until(
                            () ->
                                    catchThrowable(() -> connection.read(ByteBuffer.allocate(64)))
                                            instanceof IOException);
        }
    }

    @Test
    void withoutTlsTheRelaySeesThePayload() {
        assertThat(pair.showsPayload()).isTrue();
    }
}
