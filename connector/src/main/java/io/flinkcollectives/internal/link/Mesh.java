package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.net.Connection;
import io.flinkcollectives.internal.net.DefaultNode;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Secret;
import java.nio.channels.ClosedChannelException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** One rank's links, each made when a call first needs it. The lower rank of a pair dials. */
public final class Mesh implements AutoCloseable {
    private static final int PIPE_BYTES_FOR_EACH_RANK = 1 << 20;

    private record LinkId(int peer, int lane) {}

    private record PipeName(int from, int to, int lane) {}

    private final DefaultNode node;
    private final Secret secret;
    private final UUID group;
    private final Address address;
    private final Map<LinkId, CompletableFuture<Connection>> connections =
            new ConcurrentHashMap<>();
    private final Map<LinkId, DataLink> links = new ConcurrentHashMap<>();
    private List<Address> addresses = List.of();
    private int rank;
    private int pipeBytes;
    private volatile boolean closed;

    /** Listens at once, since a peer may dial before this rank has the roster. */
    public Mesh(DefaultNode node, Secret secret, UUID group) {
        this.node = node;
        this.secret = secret;
        this.group = group;
        this.address =
                node.listen(
                        secret,
                        (connection, from, lane) -> {
                            if (!incoming(new LinkId(from, lane)).complete(connection) || closed) {
                                connection.close();
                            }
                        });
    }

    public Address address() {
        return address;
    }

    /** Learns where all ranks are, and returns them as this one sees them. */
    public Groups form(Control.Roster roster) {
        addresses = roster.addresses();
        rank = roster.rank();
        long neighbours = addresses.stream().filter(node::sharesMemory).count();
        pipeBytes = (int) Math.max(8 << 10, PIPE_BYTES_FOR_EACH_RANK / Math.max(4, neighbours));
        Map<UUID, Integer> numbers = new HashMap<>();
        int[] nodes =
                addresses.stream()
                        .map(peer -> node.settings().tcpOnly() ? peer.endpoint() : peer.node())
                        .mapToInt(id -> numbers.computeIfAbsent(id, key -> numbers.size()))
                        .toArray();
        return new Groups(
                IntStream.range(0, nodes.length).toArray(), nodes, roster.firstSize(), rank);
    }

    /** Tells whether this rank's machine has more ranks than cores. */
    public boolean isCrowded() {
        return addresses.stream().filter(peer -> peer.host().equals(address.host())).count()
                > Runtime.getRuntime().availableProcessors();
    }

    /** Returns the one object of this name that so many of the group's ranks on this node share. */
    public <T> T share(Object name, int parties, Supplier<T> create) {
        return node.sharedObjects().share(group, name, parties, create);
    }

    private CompletableFuture<Connection> incoming(LinkId end) {
        return connections.computeIfAbsent(end, key -> new CompletableFuture<>());
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    DataLink open(int peer, int lane, Waiter waiter) {
        LinkId end = new LinkId(peer, lane);
        DataLink link;
        if (node.sharesMemory(addresses.get(peer))) {
            link =
                    new MemoryLink(
                            pipe(rank, peer, lane), pipe(peer, rank, lane), waiter, pipeBytes);
        } else {
            if (rank < peer) {
                connections.put(end, node.dial(addresses.get(peer), secret, rank, lane));
            }
            incoming(end).whenComplete((connection, failure) -> waiter.wake());
            link = new TcpLink(incoming(end), rank < peer);
        }
        links.put(end, link);
        return link;
    }

    private MemoryLink.Pipe pipe(int from, int to, int lane) {
        return share(new PipeName(from, to, lane), 2, MemoryLink.Pipe::new);
    }

    int size() {
        return addresses.size();
    }

    String name(int peer) {
        return "rank " + peer + " at " + addresses.get(peer);
    }

    public List<Control.Traffic> traffic() {
        return links.entrySet().stream()
                .map(entry -> entry.getValue().traffic(entry.getKey().peer, entry.getKey().lane))
                .toList();
    }

    /** Returns the bytes sent so far over TCP, or through memory. */
    public long bytesSent(boolean tcp) {
        return links.values().stream()
                .filter(link -> link instanceof TcpLink == tcp)
                .mapToLong(DataLink::written)
                .sum();
    }

    @Override
    public void close() {
        closed = true;
        node.stopListening(address);
        for (CompletableFuture<Connection> connection : connections.values()) {
            if (!connection.completeExceptionally(new ClosedChannelException())
                    && !connection.isCompletedExceptionally()) {
                connection.join().close();
            }
        }
        node.sharedObjects().forget(group);
        // A closed socket keeps its descriptor until the node's selector has seen that.
        node.loop().execute(() -> {});
    }
}
