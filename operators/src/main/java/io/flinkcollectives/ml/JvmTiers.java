package io.flinkcollectives.ml;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Request;
import io.flinkcollectives.spi.GroupCommunicator;
import java.util.Arrays;

/**
 * A group as two tiers, whose calls share its lane and so run in one order. Values are cut into
 * slices, and the first ranks of each JVM own one each.
 *
 * @param within the ranks of this JVM
 * @param across for an owner, the owners of its slice, one from each JVM
 * @param maxSlices the number of ranks in the smallest JVM
 */
record JvmTiers(Communicator within, Communicator across, int jvms, int maxSlices) {
    /** All ranks call this at the same place among their calls, but none waits. */
    static JvmTiers of(Communicator communicator) {
        GroupCommunicator group = (GroupCommunicator) communicator;
        int[] jvmByRank = group.foldGroups();
        int[] sizes = new int[Arrays.stream(jvmByRank).max().orElseThrow() + 1];
        int[] places = new int[jvmByRank.length];
        for (int rank = 0; rank < places.length; rank++) {
            places[rank] = sizes[jvmByRank[rank]]++;
        }
        var used = Arrays.stream(sizes).filter(size -> size > 0).summaryStatistics();
        return new JvmTiers(
                group.splitOnLane(jvmByRank),
                group.splitOnLane(places),
                (int) used.getCount(),
                used.getMin());
    }

    /** Runs work that makes no calls in the background, in its turn among the calls. */
    Request start(Runnable work) {
        return ((GroupCommunicator) within).startOnLane(work);
    }

    boolean sharesJvm() {
        return within.size() > 1;
    }
}
