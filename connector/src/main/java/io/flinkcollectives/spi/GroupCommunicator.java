package io.flinkcollectives.spi;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Request;
import io.flinkcollectives.Topology;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/** A communicator as the code that runs rounds sees it. Every {@link Communicator} is one. */
public interface GroupCommunicator extends Communicator {
    /** Sets the round that errors and logs name. */
    void beginRound(long number);

    /** Meets all ranks at the end of a round, where a call that one of them skipped is an error. */
    default void endRound() {
        endRound(0);
    }

    /** Ends a round as {@link #endRound()} does, and returns the flags that every rank has set. */
    int endRound(int flags);

    /** Returns this rank's peers in a collective, after checking that it can be made. */
    Peers peers(Kind kind, int root, @Nullable Topology topology);

    /** Returns the communicator of all ranks, whether they are one group or two. */
    GroupCommunicator whole();

    /**
     * Returns a number for each rank, equal for those whose values may be folded first: the ranks
     * of a JVM, unless folds must be reproducible.
     */
    int[] foldGroups();

    /**
     * Splits one group by every rank's color, without communicating. The calls of the result and of
     * this communicator run in the order in which they started, so one may read what another wrote.
     */
    GroupCommunicator splitOnLane(int[] colors);

    /** Runs work that makes no calls in the background, in its turn among the calls. */
    Request startOnLane(Runnable work);

    @Override
    GroupCommunicator local();

    @Override
    <T> GroupValues<T> values(TypeInformation<T> type);
}
