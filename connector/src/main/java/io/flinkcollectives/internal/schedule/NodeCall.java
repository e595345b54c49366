package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.spi.Peers;

/** What planning needs to know of the calls of a node's ranks, which are given by their index. */
public interface NodeCall {
    CallId id();

    Peers peers(int rank);

    /** Returns the length of a block that a rank sends. */
    int sent(int rank, int slot);

    int received(int rank, int slot);

    /** Returns about how large a span of a block that is sent is. */
    long bytes(Span sent);

    /** Returns an element's size if the {@link Facts} and that fix every block's length, else 0. */
    default int evenElementBytes() {
        return 0;
    }

    /**
     * Tells whether it moves so few bytes of values that their sizes do not change its schedule.
     */
    default boolean isSmallMove(Facts facts) {
        return false;
    }

    /** Tells whether any of the ranks receives into the array that it sends from. */
    boolean inPlace();
}
