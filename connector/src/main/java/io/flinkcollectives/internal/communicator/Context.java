package io.flinkcollectives.internal.communicator;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Request;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.call.Team;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.memory.Attendee;
import io.flinkcollectives.internal.memory.Board;
import io.flinkcollectives.internal.memory.Meeting;
import io.flinkcollectives.internal.memory.SharedCall;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.Planner;
import io.flinkcollectives.internal.schedule.Selection;
import io.flinkcollectives.spi.Peers;
import java.io.IOException;
import java.util.SplittableRandom;
import java.util.concurrent.RunnableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One communicator's identity on one rank. It numbers calls and picks the path for each. */
final class Context {
    private final LocalRank self;
    private final Team team;
    private final long id;
    private final long ticket;
    private final Lane lane;

    private final boolean meets;
    private @Nullable Place place;
    private long calls;

    Context(LocalRank self, Team team, long id, long ticket) {
        this.self = self;
        this.team = team;
        this.id = id;
        this.ticket = ticket;
        this.lane = self.lanes().lane(ticket);
        this.meets =
                team.hostCount() == 1 && self.algorithm() == CollectiveOptions.AlgorithmChoice.AUTO;
    }

    /**
     * Returns the context of a part of this team. Its ranks all give the same arguments.
     *
     * @param turn counts the contexts derived from this one, from 1
     * @param name tells apart the contexts of one turn
     * @param itsTicket picks its lane
     */
    Context derive(Team part, long turn, int name, long itsTicket) {
        long partId =
                new SplittableRandom(new SplittableRandom(id + turn).nextLong() + name).nextLong();
        return new Context(self, part, partId, itsTicket);
    }

    long ticket() {
        return ticket;
    }

    LocalRank self() {
        return self;
    }

    Team team() {
        return team;
    }

    /** Tells whether all ranks read each other's memory. */
    boolean meets() {
        return meets;
    }

    /** Fails the group, so that no rank waits for a call that this one will not make. */
    <E extends Throwable> E refuse(E cause) {
        self.hub().fail(cause);
        return cause;
    }

    void run(Call<?> call) {
        CallId callId = next(call.signature());
        lane.run(callId, () -> execute(call, callId));
    }

    Request start(Call<?> call) {
        CallId callId = next(call.signature());
        RunnableFuture<?> future = lane.submit(callId, () -> execute(call, callId));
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
    void meet(
            Signature signature, Object offer, @Nullable Peers neighbors, Consumer<Attendee> work) {
        CallId callId = next(signature);
        lane.run(
                callId,
                () ->
                        place().attendee
                                .attend(
                                        callId,
                                        offer,
                                        neighbors,
                                        () -> work.accept(place().attendee)));
    }

    void countBytesMet(long bytes) {
        lane.countBytesMet(bytes);
    }

    /** This rank's two ways into the meeting of a team that shares memory. */
    private record Place(Attendee attendee, Board board) {}

    /**
     * Joins at the first call, since a derived communicator may exist on only some of its ranks.
     */
    private Place place() {
        if (place == null) {
            Meeting meeting = self.mesh().share(id, team.total(), () -> new Meeting(team.total()));
            place =
                    new Place(
                            new Attendee(meeting, team, lane.waiter(), lane.memorySpins()),
                            new Board(meeting, team, lane.waiter(), lane.memorySpins()));
        }
        return place;
    }

    private CallId next(Signature signature) {
        CallId callId = new CallId(id, ++calls, self.round().number, signature);
        self.round().enter(callId, team);
        return callId;
    }

    private <A> void execute(Call<A> checked, CallId callId) throws IOException {
        Tiles<A> tiles = lane.tiles(checked.type());
        Call<A> call = checked.needsSnapshot() ? checked.withSnapshot(tiles) : checked;
        if (meets) {
            if (Board.fits(call)) {
                place().board.run(call, callId, tiles);
            } else {
                SharedCall.run(place().attendee, call, callId, tiles);
            }
            countBytesMet((long) call.send().length() * call.type().bytes());
        } else {
            Facts facts = Facts.of(call, self.reproducible());
            lane.runner()
                    .run(
                            call,
                            callId,
                            Planner.plan(call, facts, Selection.choose(facts, self.algorithm())),
                            tiles);
        }
    }
}
