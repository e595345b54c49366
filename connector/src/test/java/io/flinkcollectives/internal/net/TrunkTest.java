package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.testing.Relay;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;

/** The channels from one node to one endpoint share a socket. */
class TrunkTest {
    private static final NodeSettings SETTINGS = RelayedPair.settings(Duration.ofSeconds(30), null);

    private static final class Heard implements MessageChannel.Receiver<Control> {
        final BlockingQueue<Object> events = new LinkedBlockingQueue<>();

        @Override
        public void onMessage(MessageChannel<Control> channel, Control message) {
            events.add(message);
        }

        @Override
        public void onClosed(MessageChannel<Control> channel, IOException failure) {
            events.add(failure == null ? "closed" : "lost");
        }
    }

    private static DefaultNode node() throws IOException {
        return DefaultNode.acquire(UUID.randomUUID().toString(), SETTINGS);
    }

    /** The relay forwards only one connection. */
    @Test
    void channelsCloseAloneAndAreLostTogether() throws Exception {
        Secret secret = Secret.random();
        Heard server = new Heard();
        MessageChannel.Receiver<Control> echo =
                new MessageChannel.Receiver<>() {
                    @Override
                    public void onMessage(MessageChannel<Control> channel, Control message) {
                        channel.send(message);
                    }

                    @Override
                    public void onClosed(MessageChannel<Control> channel, IOException failure) {
                        server.onClosed(channel, failure);
                    }
                };
        try (DefaultNode near = node();
                DefaultNode far = node();
                MessageChannel.Server endpoint = far.listen(secret, Control.CODEC, echo);
                Relay relay = new Relay(endpoint.address())) {
            List<Heard> clients = List.of(new Heard(), new Heard(), new Heard());
            List<MessageChannel<Control>> channels =
                    clients.stream()
                            .map(
                                    client ->
                                            near.connect(
                                                    relay.address(), secret, Control.CODEC, client))
                            .toList();
            channels.get(0).close();
            assertThat(server.events.take()).isEqualTo("closed");
            for (int i = 1; i < 3; i++) {
                channels.get(i).send(new Control.Verdict(i, ""));
                assertThat(clients.get(i).events.take()).isEqualTo(new Control.Verdict(i, ""));
            }
            relay.reset();
            for (int i = 1; i < 3; i++) {
                assertThat(clients.get(i).events.take()).isEqualTo("lost");
                assertThat(server.events.take()).isEqualTo("lost");
            }
            assertThat(clients.get(0).events).isEmpty();
        }
    }

    @Test
    void aChannelThatOpensAsTheLastClosesGetsANewSocket() throws Exception {
        Secret secret = Secret.random();
        Heard server = new Heard();
        try (DefaultNode near = node();
                DefaultNode far = node();
                MessageChannel.Server endpoint = far.listen(secret, Control.CODEC, server)) {
            for (int i = 0; i < 10; i++) {
                MessageChannel<Control> channel =
                        near.connect(endpoint.address(), secret, Control.CODEC, new Heard());
                channel.send(new Control.Verdict(i, ""));
                channel.close();
            }
            await().until(() -> server.events.size() == 20);
            assertThat(server.events).filteredOn("closed"::equals).hasSize(10);
        }
    }
}
