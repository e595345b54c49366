package io.flinkcollectives.internal.communicator;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.internal.call.Team;
import io.flinkcollectives.internal.group.Control;
import io.flinkcollectives.internal.group.Member;
import io.flinkcollectives.internal.link.Mesh;
import io.flinkcollectives.internal.memory.Meeting;
import io.flinkcollectives.internal.net.Address;
import io.flinkcollectives.internal.net.Node;
import io.flinkcollectives.internal.net.Secret;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.configuration.ReadableConfig;
import org.jspecify.annotations.Nullable;

/** One rank, from joining its group to leaving it. */
public final class Participant implements AutoCloseable {
    /**
     * Communicators on different lanes never wait for each other. The whole group has lane 0 and
     * the others take turns at the rest by ticket, so splitting again and again opens no more
     * links.
     */
    static final int LANES = 8;

    private final Node node;
    private final UUID group;
    private final Mesh mesh;
    private final Member member;
    private final SerializerConfig serializers;
    private final boolean reproducible;
    private final CollectiveOptions.AlgorithmChoice algorithm;
    private final AtomicReferenceArray<@Nullable Lane> lanes = new AtomicReferenceArray<>(LANES);
    private final Ledger ledger = new Ledger();
    private boolean crowded;
    private boolean timed;
    private long round;
    private int openRequests;
    private int nextTicket = 1;

    /** Starts to join; {@link #awaitWorld} finishes that. */
    public Participant(
            Node node,
            Address hub,
            Secret secret,
            int side,
            int rank,
            int size,
            ReadableConfig options,
            SerializerConfig serializers) {
        this.node = node;
        this.group = hub.endpoint();
        this.serializers = serializers;
        this.reproducible = options.get(CollectiveOptions.REPRODUCIBLE);
        this.algorithm = options.get(CollectiveOptions.ALGORITHM);
        this.mesh = new Mesh(node, secret, group);
        this.member =
                new Member(node, hub, secret, new Control.Join(side, rank, size, mesh.address()));
        member.answerPollsWith(this::status);
    }

    /** Waits for all ranks, and returns their communicator. Call it once. */
    public GroupCommunicator awaitWorld() throws InterruptedException {
        Control.Roster roster = member.awaitRoster();
        mesh.form(roster);
        List<Address> addresses = roster.addresses();
        Map<UUID, Integer> hostNumbers = new HashMap<>();
        int[] hosts =
                addresses.stream()
                        .map(
                                address ->
                                        node.settings().tcpOnly()
                                                ? address.endpoint()
                                                : address.node())
                        .mapToInt(
                                host ->
                                        hostNumbers.computeIfAbsent(
                                                host, key -> hostNumbers.size()))
                        .toArray();
        String ownHost = mesh.address().host();
        crowded =
                addresses.stream().filter(address -> address.host().equals(ownHost)).count()
                        > Runtime.getRuntime().availableProcessors();
        Team team =
                new Team(
                        IntStream.range(0, hosts.length).toArray(),
                        hosts,
                        roster.firstSize(),
                        roster.rank());
        return new GroupCommunicator(new Context(this, team, 0, 0));
    }

    public Member member() {
        return member;
    }

    /** Sets the round that errors and logs name. */
    public void beginRound(long number) {
        round = number;
    }

    /** Throws if a request is still open, as its buffers would outlive the round. */
    public void checkNoOpenRequest() {
        if (openRequests > 0) {
            CollectiveException open =
                    new CollectiveException(
                            "Round "
                                    + round
                                    + " ended with "
                                    + openRequests
                                    + " open request(s) on the rank at "
                                    + mesh.address()
                                    + "; await each async call");
            member.fail(open);
            throw open;
        }
    }

    /** Makes {@link #nanosInCalls} count, at the cost of reading the clock twice a call. */
    public void timeCalls() {
        timed = true;
    }

    public long nanosInCalls() {
        return lanes().mapToLong(Lane::nanosInCalls).sum();
    }

    public long nanosWaited() {
        return lanes().mapToLong(lane -> lane.waiter().waitedNanos()).sum();
    }

    public long bytesOverTcp() {
        return mesh.bytesSent(true);
    }

    public long bytesThroughMemory() {
        return mesh.bytesSent(false) + lanes().mapToLong(Lane::bytesMet).sum();
    }

    /** Returns the first ticket that no communicator of this rank has. */
    int nextTicket() {
        return nextTicket;
    }

    void takeTicketsBelow(int end) {
        nextTicket = end;
    }

    Lane lane(int ticket) {
        int number = ticket == 0 ? 0 : 1 + Math.floorMod(ticket - 1, LANES - 1);
        Lane lane = lanes.get(number);
        if (lane == null) {
            lane = new Lane(member, mesh, number, crowded, timed);
            lanes.set(number, lane);
        }
        return lane;
    }

    Meeting meeting(long communicator, int size) {
        return node.rendezvous().meet(group, communicator, size, () -> new Meeting(size));
    }

    void countRequests(int change) {
        openRequests += change;
    }

    Ledger ledger() {
        return ledger;
    }

    long round() {
        return round;
    }

    boolean isReproducible() {
        return reproducible;
    }

    CollectiveOptions.AlgorithmChoice algorithm() {
        return algorithm;
    }

    SerializerConfig serializers() {
        return serializers;
    }

    private Stream<Lane> lanes() {
        return IntStream.range(0, LANES).mapToObj(lanes::get).filter(Objects::nonNull);
    }

    private Control.Status status() {
        List<Lane.Status> all = lanes().map(Lane::status).toList();
        return new Control.Status(
                all.stream().anyMatch(Lane.Status::holdsCaller)
                        && all.stream().noneMatch(Lane.Status::moving),
                all.stream().map(Lane.Status::stall).filter(Objects::nonNull).toList(),
                all.stream().flatMap(lane -> lane.recentCalls().stream()).toList(),
                mesh.traffic());
    }

    @Override
    public void close() {
        member.close();
        lanes().forEach(Lane::close);
        mesh.close();
    }
}
