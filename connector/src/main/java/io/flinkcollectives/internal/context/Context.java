package io.flinkcollectives.internal.context;

import io.flinkcollectives.Request;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.memory.RendezvousProtocol;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.LinkCost;
import io.flinkcollectives.spi.Peers;
import java.util.SplittableRandom;
import java.util.concurrent.RunnableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One communicator's identity on one rank. It numbers calls, and runs them on its lane. */
public final class Context {
    private final LocalRank self;
    private final Groups groups;
    private final long id;
    private final long ticket;
    private final Lane lane;

    private final LinkCost inherited;
    private @Nullable NodeEngine engine;
    private long calls;

    public Context(LocalRank self, Groups groups, long id, long ticket, LinkCost inherited) {
        this.self = self;
        this.groups = groups;
        this.id = id;
        this.ticket = ticket;
        this.lane = self.lanes().lane(ticket);
        this.inherited = inherited;
    }

    /**
     * Returns the context of some of these ranks, which all give the same arguments.
     *
     * @param turn counts the contexts derived from this one, from 1
     * @param name tells apart the contexts of one turn
     * @param itsTicket picks its lane
     * @param met whether all ranks have just ended a call, and so know the same cost of the links
     */
    public Context derive(Groups part, long turn, int name, long itsTicket, boolean met) {
        long partId =
                new SplittableRandom(new SplittableRandom(id + turn).nextLong() + name).nextLong();
        return new Context(self, part, partId, itsTicket, met ? cost() : inherited);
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
        return groups.nodeCount() == 1;
    }

    /** Returns what this communicator takes its links to cost. No call may be running. */
    public LinkCost cost() {
        return engine == null ? inherited : engine.cost();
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
        lane.run(callId, () -> engine().run(call, callId));
    }

    public Request start(Call<?> call) {
        CallId callId = next(call.signature());
        return request(lane.submit(callId, () -> engine().run(call, callId)));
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
                    RendezvousProtocol protocol = engine().rendezvous;
                    protocol.run(callId, offer, neighbors, () -> work.accept(protocol));
                });
    }

    /**
     * Makes a call on values between nodes.
     *
     * @param facts of the call, given the cost of the links
     */
    public <O> void meet(
            Signature signature, Function<LinkCost, Facts> facts, O offer, Meeting<O> work) {
        CallId callId = next(signature);
        lane.run(
                callId,
                () -> {
                    Facts known = facts.apply(engine().cost());
                    if (known.nodes().own() >= 0) {
                        engine().meet(callId, known, offer, work);
                    }
                });
    }

    public void countBytesShared(long bytes) {
        lane.bytesShared += bytes;
    }

    /**
     * Joins at the first call, since a derived communicator may exist on only some of its ranks.
     */
    private NodeEngine engine() {
        if (engine == null) {
            engine = new NodeEngine(self, groups, id, lane, inherited);
        }
        return engine;
    }

    private CallId next(Signature signature) {
        CallId callId = new CallId(id, ++calls, self.round().number, signature);
        self.round().enter(callId, groups);
        return callId;
    }
}
