package io.flinkcollectives.internal.link;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.net.DefaultNode;
import io.flinkcollectives.internal.schedule.LinkCost;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Secret;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** One rank's links to ranks of other nodes, each made when a call first needs it. */
public final class Mesh implements AutoCloseable {
    private final DefaultNode node;
    private final UUID group;
    private final NodeLinks shared;
    private final Map<Control.LinkName, DataLink> links = new ConcurrentHashMap<>();
    private final AtomicBoolean closed = new AtomicBoolean();
    private List<Address> addresses = List.of();
    private volatile @Nullable NodeMap world;

    public Mesh(DefaultNode node, Secret secret, UUID group) {
        this.node = node;
        // With sockets even within a JVM, each rank is a node of its own.
        this.group = node.settings().tcpOnly() ? UUID.randomUUID() : group;
        this.shared = node.sharedObjects().acquire(this.group, () -> new NodeLinks(node, secret));
    }

    public Address address() {
        return shared.address();
    }

    /** Returns the roster, which only one of this node's ranks is sent. */
    public CompletableFuture<Control.Roster> roster() {
        return shared.roster;
    }

    /** Learns where all ranks are, and returns them as this one sees them. */
    public Groups form(int rank) {
        Control.Roster roster = shared.roster.join();
        addresses = roster.addresses();
        int[] nodes = roster.nodes().stream().mapToInt(Integer::intValue).toArray();
        Groups groups =
                new Groups(
                        IntStream.range(0, nodes.length).toArray(),
                        nodes,
                        roster.firstSize(),
                        rank);
        world = groups.nodeMap();
        return groups;
    }

    private NodeMap world() {
        return requireNonNull(world);
    }

    private Address addressOf(int rank) {
        return addresses.get(world().groups().node(rank));
    }

    /** Tells whether this rank's machine has more ranks than cores. */
    public boolean isCrowded() {
        return IntStream.range(0, world().groups().total())
                        .filter(rank -> addressOf(rank).host().equals(address().host()))
                        .count()
                > Runtime.getRuntime().availableProcessors();
    }

    /** Returns the one object of this name that so many of the group's ranks on this node share. */
    public <T> T share(Object name, int parties, Supplier<T> create) {
        return node.sharedObjects().share(group, name, parties, create);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    DataLink open(int peer, int lane, Waiter waiter) {
        NodeMap nodes = world();
        int rank = nodes.groups().self();
        NodeLinks.LinkEnd end = new NodeLinks.LinkEnd(rank, peer, lane);
        boolean dials = nodes.own() < nodes.nodeOf(peer);
        if (dials) {
            int position = nodes.position(rank);
            shared.dial(
                    end,
                    addressOf(peer),
                    lane == 0
                            && position == nodes.position(peer)
                            && position < LinkCost.MAX_WORKERS);
        }
        shared.stream(end).whenComplete((stream, failure) -> waiter.wake());
        DataLink link = new DataLink(shared.stream(end), dials, waiter);
        links.put(new Control.LinkName(peer, lane), link);
        return link;
    }

    int size() {
        return world().groups().total();
    }

    String name(int peer) {
        return "rank " + peer + " at " + addressOf(peer);
    }

    /** Returns the state of the links that a call waits to read from, and of those asked for. */
    public List<Control.Traffic> traffic(List<Control.LinkName> asked) {
        Set<Control.LinkName> wanted = new HashSet<>(asked);
        return links.entrySet().stream()
                .map(entry -> entry.getValue().traffic(entry.getKey()))
                .filter(
                        link ->
                                link.awaited()
                                        || wanted.contains(
                                                new Control.LinkName(link.peer(), link.lane())))
                .toList();
    }

    public long bytesSent() {
        return links.values().stream().mapToLong(DataLink::written).sum();
    }

    @Override
    public void close() {
        if (closed.getAndSet(true)) {
            return;
        }
        if (node.sharedObjects().release(group)) {
            shared.close();
        } else if (world != null) {
            shared.leave(world().groups().self());
        }
    }
}
