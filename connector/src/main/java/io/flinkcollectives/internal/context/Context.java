package io.flinkcollectives.internal.context;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Request;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.memory.EagerProtocol;
import io.flinkcollectives.internal.memory.RendezvousProtocol;
import io.flinkcollectives.internal.memory.SharedCall;
import io.flinkcollectives.internal.memory.SharedMemory;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.Planner;
import io.flinkcollectives.internal.schedule.Schedule;
import io.flinkcollectives.internal.schedule.Selection;
import io.flinkcollectives.spi.Peers;
import java.io.IOException;
import java.util.SplittableRandom;
import java.util.concurrent.RunnableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One communicator's identity on one rank. It numbers calls and picks the path for each. */
public final class Context {
    private final LocalRank self;
    private final Groups groups;
    private final long id;
    private final long ticket;
    private final Lane lane;

    private final boolean sharesMemory;
    private @Nullable Protocols protocols;
    private long calls;

    public Context(LocalRank self, Groups groups, long id, long ticket) {
        this.self = self;
        this.groups = groups;
        this.id = id;
        this.ticket = ticket;
        this.lane = self.lanes().lane(ticket);
        this.sharesMemory =
                groups.nodeCount() == 1
                        && self.algorithm() == CollectiveOptions.AlgorithmChoice.AUTO;
    }

    /**
     * Returns the context of some of these ranks, which all give the same arguments.
     *
     * @param turn counts the contexts derived from this one, from 1
     * @param name tells apart the contexts of one turn
     * @param itsTicket picks its lane
     */
    public Context derive(Groups part, long turn, int name, long itsTicket) {
        long partId =
                new SplittableRandom(new SplittableRandom(id + turn).nextLong() + name).nextLong();
        return new Context(self, part, partId, itsTicket);
    }

    public long ticket() {
        return ticket;
    }

    public LocalRank self() {
        return self;
    }

    public Groups groups() {
        return groups;
    }

    /** Tells whether all ranks read each other's memory. */
    public boolean sharesMemory() {
        return sharesMemory;
    }

    /** Fails the group, so that no rank waits for a call that this one will not make. */
    public <E extends Throwable> E refuse(E cause) {
        self.hub().fail(cause);
        return cause;
    }

    /** Fails the group for a bad argument. */
    public IllegalArgumentException refuse(String message) {
        return refuse(new IllegalArgumentException(message));
    }

    public void run(Call<?> call) {
        CallId callId = next(call.signature());
        lane.run(callId, () -> execute(call, callId));
    }

    public Request start(Call<?> call) {
        CallId callId = next(call.signature());
        return request(lane.submit(callId, () -> execute(call, callId)));
    }

    /** Queues work that involves no other rank, and so has no number. */
    public Request startOnLane(Runnable work) {
        return request(lane.submit(null, work::run));
    }

    private Request request(RunnableFuture<?> future) {
        self.round().openRequests++;
        return new Request() {
            private boolean open = true;

            @Override
            public boolean test() {
                boolean done = future.isDone();
                if (done) {
                    await();
                }
                return done;
            }

            @Override
            public void await() {
                self.round().openRequests -= open ? 1 : 0;
                open = false;
                lane.await(future);
            }
        };
    }

    /** Runs {@code work} while the offers of this rank's sources can be read. */
    public void rendezvous(
            Signature signature,
            Object offer,
            @Nullable Peers neighbors,
            Consumer<RendezvousProtocol> work) {
        CallId callId = next(signature);
        lane.run(
                callId,
                () -> {
                    RendezvousProtocol protocol = protocols().rendezvous;
                    protocol.run(callId, offer, neighbors, () -> work.accept(protocol));
                });
    }

    public void countBytesShared(long bytes) {
        lane.bytesShared += bytes;
    }

    /** This rank's two ways into the memory that the ranks share. */
    private record Protocols(RendezvousProtocol rendezvous, EagerProtocol eager) {}

    /**
     * Joins at the first call, since a derived communicator may exist on only some of its ranks.
     */
    private Protocols protocols() {
        if (protocols == null) {
            SharedMemory memory =
                    self.mesh().share(id, groups.total(), () -> new SharedMemory(groups.total()));
            protocols =
                    new Protocols(
                            new RendezvousProtocol(memory, groups, lane.waiter, lane.memorySpins),
                            new EagerProtocol(memory, groups, lane.waiter, lane.memorySpins));
        }
        return protocols;
    }

    private CallId next(Signature signature) {
        CallId callId = new CallId(id, ++calls, self.round().number, signature);
        self.round().enter(callId, groups);
        return callId;
    }

    private <A> void execute(Call<A> checked, CallId callId) throws IOException {
        Tiles<A> tiles = lane.tiles(checked.type());
        Call<A> call = checked.needsSnapshot() ? checked.withSnapshot(tiles) : checked;
        if (sharesMemory) {
            if (EagerProtocol.fits(call)) {
                protocols().eager.run(call, callId, tiles);
            } else {
                SharedCall.run(protocols().rendezvous, call, callId, tiles);
            }
            countBytesShared((long) call.send().length() * call.type().bytes());
        } else {
            Facts facts = Facts.of(call, self.reproducible());
            Schedule schedule =
                    Planner.plan(call, facts, Selection.choose(facts, self.algorithm()));
            lane.runner.run(call, callId, schedule, tiles);
        }
    }
}
