package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.internal.call.Kind;
import io.flinkcollectives.internal.communicator.GroupCommunicator;
import io.flinkcollectives.internal.communicator.Participant;
import io.flinkcollectives.internal.group.Control;
import io.flinkcollectives.internal.group.Hub;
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
    private final List<GroupCommunicator> worlds = new ArrayList<>();
    private final CompletableFuture<Relay> link = new CompletableFuture<>();
    final Hub hub;
    final Relay control;

    static NodeSettings settings(Duration timeout, NodeSettings.Tls tls) {
        return new NodeSettings("127.0.0.1", "127.0.0.1", "0", false, timeout, tls);
    }

    RelayedPair(NodeSettings settings) throws Exception {
        Node first = node(settings);
        Node second = node(settings);
        hub =
                keep(
                        new Hub(
                                first,
                                1,
                                new Hub.Owner() {
                                    @Override
                                    public void onFormed(int firstSize, int size) {}

                                    @Override
                                    public void onReport(int rank, Control.Report report) {}

                                    @Override
                                    public void onVerdict(Control.Verdict verdict) {}
                                }));
        control = keep(new Relay(hub.address()));
        List<Participant> participants =
                List.of(join(first, standIn(first), 0), join(second, control.address(), 1));
        for (Participant participant : participants) {
            worlds.add(participant.awaitWorld());
        }
    }

    Node node(NodeSettings settings) throws IOException {
        return keep(Node.acquire(UUID.randomUUID().toString(), settings));
    }

    private Participant join(Node node, Address hubAddress, int rank) {
        return keep(
                new Participant(
                        node,
                        hubAddress,
                        hub.secret(),
                        0,
                        rank,
                        2,
                        new Configuration(),
                        new SerializerConfigImpl()));
    }

    private Address standIn(Node node) {
        CompletableFuture<Wire<Control>> member = new CompletableFuture<>();
        Wire<Control> toHub =
                Wire.connect(
                        node,
                        hub.address(),
                        hub.secret(),
                        Control.CODEC,
                        receiver(
                                (wire, message) ->
                                        member.join()
                                                .send(
                                                        message instanceof Control.Roster roster
                                                                ? relayed(roster)
                                                                : message)));
        return keep(new WireServer<>(
                        node,
                        hub.secret(),
                        Control.CODEC,
                        receiver(
                                (wire, message) -> {
                                    member.complete(wire);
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
        return new Control.Roster(0, 2, List.of(roster.addresses().get(0), link().address()));
    }

    private static Wire.Receiver<Control> receiver(BiConsumer<Wire<Control>, Control> action) {
        return new Wire.Receiver<>() {
            @Override
            public void onMessage(Wire<Control> wire, Control message) {
                action.accept(wire, message);
            }

            @Override
            public void onClosed(Wire<Control> wire, IOException failure) {}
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
