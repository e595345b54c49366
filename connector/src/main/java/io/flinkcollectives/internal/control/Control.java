package io.flinkcollectives.internal.control;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageCodec;
import java.util.List;

/** The messages of the control link. Ranks are counted over both groups, if there are two. */
public sealed interface Control {
    MessageCodec<Control> CODEC = new MessageCodec<>(Control.class);

    /** A rank registers, as {@code rank} of the {@code size} in group {@code side}. */
    record Join(int side, int rank, int size, Address address) implements Control {}

    /**
     * All have registered, and the receiver is {@code rank}. The lists go to each node's first rank
     * only, and are empty for the others.
     *
     * @param addresses each node's
     * @param nodes each rank's
     */
    record Roster(int rank, int firstSize, List<Address> addresses, List<Integer> nodes)
            implements Control {}

    /** From a rank: it failed. From the hub: the first failure, which is the whole group's. */
    record Verdict(int origin, String message) implements Control {
        /** The origin of a failure that the hub's owner must raise. */
        public static final int HUB = -1;

        /** A task has closed, so that whatever closed it is the cause. */
        public static Verdict elsewhere(String message) {
            return new Verdict(-2, message);
        }
    }

    /** A rank has waited for a while. */
    record Stalled() implements Control {}

    /** A rank knows that the ranks did not all make the same calls, but not where they parted. */
    record Unmatched() implements Control {}

    /** The hub asks for a {@link Status}, with the links that peers were waiting to read from. */
    record Poll(List<LinkName> links) implements Control {}

    /**
     * What a rank is doing.
     *
     * @param blocked whether nothing on this rank can move until a peer does
     * @param traffic of the links that it waits to read from, and those that the poll named
     */
    record Status(
            boolean blocked, List<Stall> stalls, List<CallId> recentCalls, List<Traffic> traffic)
            implements Control {}

    /** From a rank to the hub's owner, which alone knows what the bytes mean. */
    @SuppressWarnings("ArrayRecordComponent")
    record Message(byte[] bytes) implements Control {}

    /**
     * A call that waits.
     *
     * @param id changes whenever the call moves
     * @param checks how often its thread has woken and found nothing to do
     */
    record Stall(CallId call, long id, long checks, List<Integer> awaited) {
        /** The most ranks that one names, so that its size does not grow with the group's. */
        public static final int MAX_AWAITED = 16;
    }

    /** One of a rank's links. */
    record LinkName(int peer, int lane) {}

    /** The bytes so far on one link, and whether a stalled call waits to read from it. */
    record Traffic(int peer, int lane, long written, long read, boolean awaited) {}
}
