package io.flinkcollectives.internal.memory;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.internal.link.Waiter;
import io.flinkcollectives.spi.Peers;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/**
 * Lets ranks work on each other's arrays, with no copy between. A call has two waits: for the ranks
 * whose data this one needs, and for those that need its data. Nobody returns while a peer may
 * touch its arrays.
 */
public final class RendezvousProtocol implements Waiter.Wait {
    private final SharedMemory memory;
    private final SharedMemory.Exposure[] exposures;
    private final SharedMemory.Exposure own;
    private final Groups groups;

    private final Waiter waiter;
    private final int spins;
    private final int[] everyone;
    private int[] expected;
    private boolean awaitsArrival;

    public RendezvousProtocol(SharedMemory memory, Groups groups, Waiter waiter, int spins) {
        this.memory = memory;
        this.exposures = memory.exposures;
        this.own = exposures[groups.self()];
        this.groups = groups;

        this.waiter = waiter;
        this.spins = spins;
        this.everyone = IntStream.range(0, groups.total()).toArray();
        this.expected = everyone;
        memory.waiters.set(groups.self(), waiter);
    }

    /**
     * Shows an offer to the other ranks, and runs {@code work} while theirs are there.
     *
     * @param neighbors the only ranks to meet, or null to meet all
     */
    public void run(
            CallId id, Object offer, @Nullable Peers neighbors, ThrowingRunnable<IOException> work)
            throws IOException {
        int[] sources = neighbors == null ? everyone : neighbors.sources();
        int[] readers = neighbors == null ? everyone : neighbors.destinations();
        own.id = id;
        own.offer = offer;

        if (offer instanceof Call<?> call) {
            own.data = call.send().data();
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
            own.data = null;
        }
    }

    /** Returns the offer of a rank that this one meets. */
    @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
    public <T> T offer(int index) {
        return (T) requireNonNull(exposures[index].offer);
    }

    /** Returns the array or view that a rank sends in a buffer call. */
    Object sendData(int index) {
        return requireNonNull(exposures[index].data);
    }

    /** Returns where one of a rank's blocks starts in that data. */
    int sendAt(int index, int block) {
        SharedMemory.Exposure exposure = exposures[index];
        return exposure.stride == Layout.VARYING
                ? this.<Call<?>>offer(index).send().at(block)
                : exposure.offset + block * exposure.stride;
    }

    private void checkAgreement(CallId id, int[] sources) {
        for (int source : sources) {
            if (source < 0 || exposures[source].fingerprint == own.fingerprint) {
                continue;
            }
            CallId theirs = requireNonNull(exposures[source].id);
            if (!id.matches(theirs)) {
                throw new CollectiveException(
                        CallId.disagreement(
                                groups.worldRank(groups.self()),
                                id,
                                groups.worldRank(source),
                                theirs));
            }
        }
    }

    private void wake(int[] indexes) {
        for (int index : indexes) {
            memory.wake(index);
        }
    }

    private void await(int[] indexes, boolean arrival) throws IOException {
        int pauses = -spins;
        try {
            for (int index : indexes) {
                while (isMissing(index, arrival) && !memory.broken) {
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
        checkPeers();
    }

    /** Throws if a rank has given up. It waits for this one, so work that waits must call this. */
    public void checkPeers() {
        if (memory.broken) {
            throw new PeerFailedException();
        }
    }

    /** A rank that has gone past this call counts as missing, and the hub then finds out why. */
    private boolean isMissing(int index, boolean arrival) {
        return index >= 0
                && (arrival
                        ? exposures[index].arrived != own.arrived
                        : exposures[index].left < own.arrived);
    }

    @SuppressWarnings("ThreadPriorityCheck")
    private void giveUp(CallId id) {
        memory.broken = true;
        own.left = id.number();
        wake(everyone);
        for (SharedMemory.Exposure exposure : exposures) {
            while (exposure.left < exposure.arrived) {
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
                .mapToObj(groups::worldRank)
                .toList();
    }
}
