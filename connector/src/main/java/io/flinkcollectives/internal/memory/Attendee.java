package io.flinkcollectives.internal.memory;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.internal.call.Team;
import io.flinkcollectives.internal.link.Waiter;
import io.flinkcollectives.spi.Peers;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in a {@link Meeting}. A call has two waits: for the ranks whose data this one
 * needs, and for those that need its data. Nobody returns while a peer may touch its arrays.
 */
public final class Attendee implements Waiter.Wait {
    private final Meeting meeting;
    private final Meeting.Seat[] seats;
    private final Meeting.Seat own;
    private final Team team;

    private final Waiter waiter;
    private final int spins;
    private final int[] everyone;
    private int[] expected;
    private boolean awaitsArrival;

    public Attendee(Meeting meeting, Team team, Waiter waiter, int spins) {
        this.meeting = meeting;
        this.seats = meeting.seats;
        this.own = seats[team.self()];
        this.team = team;

        this.waiter = waiter;
        this.spins = spins;
        this.everyone = IntStream.range(0, team.total()).toArray();
        this.expected = everyone;
        meeting.waiters.set(team.self(), waiter);
    }

    /**
     * Shows an offer to the other ranks, and runs {@code work} while theirs are there.
     *
     * @param neighbors the only ranks to meet, or null to meet all
     */
    public void attend(CallId id, Object offer, @Nullable Peers neighbors, Runnable work)
            throws IOException {
        int[] sources = neighbors == null ? everyone : neighbors.sources();
        int[] readers = neighbors == null ? everyone : neighbors.destinations();
        own.id = id;
        own.offer = offer;

        if (offer instanceof Call<?> call) {
            own.array = call.send().array();
            own.offset = call.send().offset();
            own.stride = call.send().stride();
        }
        own.fingerprint = 31 * id.fingerprint() + id.signature().type();
        own.arrived = id.number();
        try {
            wake(readers);
            await(sources, true);
            checkAgreement(id, sources);
            work.run();
            own.left = id.number();
            wake(sources);
            await(readers, false);
        } catch (Throwable failure) {
            giveUp(id);
            throw failure;
        } finally {
            own.offer = null;
            own.array = null;
        }
    }

    /** Returns the offer of a rank that this one is meeting. */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T> T offer(int index) {
        return (T) requireNonNull(seats[index].offer);
    }

    /** Returns the array that a rank sends in a buffer call. */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    <A> A sendArray(int index) {
        return (A) requireNonNull(seats[index].array);
    }

    /** Returns where one of a rank's blocks starts in that array. */
    int sendAt(int index, int block) {
        Meeting.Seat seat = seats[index];
        return seat.stride == Layout.VARYING
                ? this.<Call<?>>offer(index).send().at(block)
                : seat.offset + block * seat.stride;
    }

    private void checkAgreement(CallId id, int[] sources) {
        for (int source : sources) {
            if (source < 0 || seats[source].fingerprint == own.fingerprint) {
                continue;
            }
            CallId theirs = requireNonNull(seats[source].id);
            if (!id.matches(theirs)) {
                throw new CollectiveException(
                        CallId.disagreement(
                                team.worldRank(team.self()), id, team.worldRank(source), theirs));
            }
        }
    }

    private void wake(int[] indexes) {
        for (int index : indexes) {
            meeting.wake(index);
        }
    }

    private void await(int[] indexes, boolean arrival) throws IOException {
        int pauses = -spins;
        try {
            for (int index : indexes) {
                while (isMissing(index, arrival) && !meeting.broken) {
                    if (pauses == 0) {
                        expected = indexes;
                        awaitsArrival = arrival;
                    }
                    pauses = waiter.pause(pauses, this);
                }
            }
        } finally {
            waiter.resume();
        }
        if (meeting.broken) {
            throw new PeerFailedException();
        }
    }

    /** A rank that has gone past this call counts as missing, and the hub then finds out why. */
    private boolean isMissing(int index, boolean arrival) {
        return index >= 0
                && (arrival
                        ? seats[index].arrived != own.arrived
                        : seats[index].left < own.arrived);
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private void giveUp(CallId id) {
        meeting.broken = true;
        own.left = id.number();
        wake(everyone);
        for (Meeting.Seat seat : seats) {
            while (seat.left < seat.arrived) {
                Thread.yield();
            }
        }
    }

    @Override
    public CallId call() {
        return requireNonNull(own.id);
    }

    @Override
    public List<Integer> awaited() {
        return Arrays.stream(expected)
                .filter(index -> isMissing(index, awaitsArrival))
                .mapToObj(team::worldRank)
                .toList();
    }
}
