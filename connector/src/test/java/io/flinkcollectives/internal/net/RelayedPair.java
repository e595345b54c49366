package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.internal.communicator.DefaultCommunicator;
import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Hub;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Member;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.WaitListener;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.Relay;
import io.flinkcollectives.testing.Scenario;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.apache.flink.api.common.serialization.SerializerConfigImpl;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.util.IOUtils;

/**
 * Two ranks on two nodes, whose connections a test can watch and break. Rank 1's control link goes
 * through one relay. The link between the ranks goes through another, as a stand-in hub swaps the
 * address in rank 0's roster.
 */
final class RelayedPair implements AutoCloseable {
    private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<DefaultCommunicator> worlds = new ArrayList<>();
    private final CompletableFuture<Relay> link = new CompletableFuture<>();
    final Hub hub;
    final Relay control;

    static NodeSettings settings(Duration timeout, NodeSettings.Tls tls) {
        return new NodeSettings("127.0.0.1", "127.0.0.1", "0", false, timeout, tls);
    }

    RelayedPair(NodeSettings settings) throws Exception {
        DefaultNode first = node(settings);
        DefaultNode second = node(settings);
        hub = keep(new Hub(first, 1, new Hub.Owner() {}));
        control = keep(new Relay(hub.address()));
        List<Member> members =
                List.of(join(first, standIn(first), 0), join(second, control.address(), 1));
        for (Member member : members) {
            worlds.add((DefaultCommunicator) member.awaitWorld(WaitListener.NONE));
        }
    }

    DefaultNode node(NodeSettings settings) throws IOException {
        return keep(DefaultNode.acquire(UUID.randomUUID().toString(), settings));
    }

    private Member join(DefaultNode node, Address hubAddress, int rank) {
        return keep(
                new Member(
                        node,
                        hubAddress,
                        hub.secret(),
                        0,
                        rank,
                        2,
                        new Configuration(),
                        new SerializerConfigImpl()));
    }

    private Address standIn(DefaultNode node) {
        CompletableFuture<MessageChannel<Control>> member = new CompletableFuture<>();
        MessageChannel<Control> toHub =
                node.connect(
                        hub.address(),
                        hub.secret(),
                        Control.CODEC,
                        receiver(
                                (channel, message) ->
                                        member.join()
                                                .send(
                                                        message instanceof Control.Roster roster
                                                                ? relayed(roster)
                                                                : message)));
        return keep(node.listen(
                        hub.secret(),
                        Control.CODEC,
                        receiver(
                                (channel, message) -> {
                                    member.complete(channel);
                                    toHub.send(message);
                                })))
                .address();
    }

    private Control.Roster relayed(Control.Roster roster) {
        try {
            link.complete(keep(new Relay(roster.addresses().get(1))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new Control.Roster(
                0, 2, List.of(roster.addresses().get(0), link().address()), roster.nodes());
    }

    private static MessageChannel.Receiver<Control> receiver(
            BiConsumer<MessageChannel<Control>, Control> action) {
        return new MessageChannel.Receiver<>() {
            @Override
            public void onMessage(MessageChannel<Control> channel, Control message) {
                action.accept(channel, message);
            }

            @Override
            public void onClosed(MessageChannel<Control> channel, IOException failure) {}
        };
    }

    private <T extends AutoCloseable> T keep(T resource) {
        opened.push(resource);
        return resource;
    }

    Relay link() {
        return link.join();
    }

    /** Runs both ranks, and returns what each threw, or null. */
    List<Throwable> failures(Links.Action action) {
        return worlds.stream()
                .map(
                        world ->
                                CompletableFuture.supplyAsync(
                                        () -> catchThrowable(() -> action.run(world)), threads))
                .toList()
                .stream()
                .map(CompletableFuture::join)
                .toList();
    }

    void assertWorks() {
        assertThat(failures(Scenario.of(Kind.ALL_REDUCE, 2, Elements.MATRICES, 100)::check))
                .containsOnlyNulls();
    }

    /** Broadcasts a marker, and tells whether the link showed it. */
    boolean showsPayload() {
        byte[] marker = "a payload that is easy to spot".getBytes(StandardCharsets.UTF_8);
        assertThat(failures(world -> world.broadcast(Buffer.of(marker.clone()), 0)))
                .containsOnlyNulls();
        return link().hasCarried(marker);
    }

    @Override
    public void close() {
        threads.shutdownNow();
        opened.forEach(IOUtils::closeQuietly);
    }
}
