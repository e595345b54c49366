package io.flinkcollectives.internal.context;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.link.BufferCargo;
import io.flinkcollectives.internal.link.Cargo;
import io.flinkcollectives.internal.memory.EagerProtocol;
import io.flinkcollectives.internal.memory.RendezvousProtocol;
import io.flinkcollectives.internal.memory.SharedCall;
import io.flinkcollectives.internal.memory.SharedMemory;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.LinkCost;
import io.flinkcollectives.internal.schedule.RecentSchedules;
import io.flinkcollectives.spi.Peers;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicReference;

/**
 * Runs one communicator's calls on one rank. The ranks of a node meet, and work on each other's
 * data. If there are other nodes, the first few are the node's workers and run its schedule.
 *
 * <p>A node with all the ranks needs no schedule, and a node with one rank no meeting.
 */
final class NodeEngine {
    /** What a node's ranks share. Only the first changes the cost, and only while all wait. */
    private record Shared(SharedMemory memory, AtomicReference<LinkCost> cost) {}

    private final LocalRank self;
    private final Groups groups;
    private final Lane lane;
    private final NodeMap everyone;
    private final AtomicReference<LinkCost> cost;
    private final LinkProbe probe;
    private final RecentSchedules schedules;
    private final EagerProtocol eager;
    final RendezvousProtocol rendezvous;

    NodeEngine(LocalRank self, Groups groups, long id, Lane lane, LinkCost inherited) {
        this.self = self;
        this.groups = groups;
        this.lane = lane;
        this.everyone = groups.nodeMap();
        int[] here = everyone.ranks(everyone.own());
        Groups local = everyone.size() == 1 ? groups : groups.subset(here, here.length);
        Shared shared =
                self.mesh()
                        .share(
                                id,
                                here.length,
                                () ->
                                        new Shared(
                                                new SharedMemory(here.length),
                                                new AtomicReference<>(inherited)));
        this.cost = shared.cost;
        this.schedules = new RecentSchedules(self.algorithm());
        this.probe = new LinkProbe(everyone, lane);
        this.rendezvous =
                new RendezvousProtocol(shared.memory, local, lane.waiter, lane.memorySpins);
        this.eager = new EagerProtocol(shared.memory, local, lane.waiter, lane.memorySpins);
    }

    LinkCost cost() {
        return requireNonNull(cost.get());
    }

    <A> void run(Call<A> checked, CallId id) throws IOException {
        Tiles<A> tiles = lane.tiles(checked.type());
        boolean oneNode = everyone.size() == 1;
        Call<A> call =
                (oneNode ? checked.needsSnapshot() : checked.needsSnapshotBetweenNodes())
                        ? checked.withSnapshot(tiles)
                        : checked;
        if (oneNode && EagerProtocol.fits(call)) {
            eager.run(call, id, tiles);
        } else if (oneNode) {
            SharedCall.run(rendezvous, call, id, tiles);
        } else {
            NodeMap nodes = call.nodeMap();
            if (nodes.own() < 0) {
                return;
            }
            Facts facts = Facts.of(call, nodes, self.reproducible(), cost());
            meet(
                    id,
                    facts,
                    call,
                    (same, known, calls, crossing) ->
                            crossing.run(new BufferCargo<>(id, call, calls, tiles)));
        }
        if (oneNode || everyone.ranks(everyone.own()).length > 1) {
            lane.bytesShared += (long) call.send().length() * call.type().bytes();
        }
    }

    /** Meets the ranks of this node that take part, and runs the work if this rank has any. */
    <O> void meet(CallId id, Facts facts, O offer, Meeting<O> work) throws IOException {
        NodeMap nodes = facts.nodes();
        int[] here = nodes.ranks(nodes.own());
        if (here.length == 1) {
            work.run(id, facts, rank -> offer, cargo -> cross(cargo, facts, () -> {}));
            return;
        }
        if (facts.pulls() || nodes.position(groups.self()) < facts.slices()) {
            rendezvous.run(
                    id,
                    offer,
                    here.length == everyone.ranks(everyone.nodeOf(here[0])).length
                            ? null
                            : first(here, here.length),
                    () ->
                            work.run(
                                    id,
                                    facts,
                                    rank -> rendezvous.offer(everyone.position(rank)),
                                    cargo -> cross(cargo, facts, rendezvous::checkPeers)));
        } else {
            rendezvous.run(id, offer, first(here, facts.slices()), () -> {});
        }
    }

    private Peers first(int[] ranks, int count) {
        int[] positions = new int[count];
        Arrays.setAll(positions, i -> everyone.position(ranks[i]));
        return Peers.between(positions, positions, 0);
    }

    private void cross(Cargo cargo, Facts facts, Runnable check) throws IOException {
        lane.runner.run(cargo, groups, schedules.plan(cargo, facts), check);
        if (probe.isDue(facts)) {
            cost.set(probe.measure(cargo.id(), check));
        }
    }
}
