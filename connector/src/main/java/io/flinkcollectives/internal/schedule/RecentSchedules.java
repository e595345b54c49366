package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.NodeMap;
import org.jspecify.annotations.Nullable;

/**
 * Plans one communicator's calls on one rank, and keeps the last few schedules. A schedule names no
 * array, so a loop that repeats its calls plans each once.
 */
public final class RecentSchedules {
    private static final int KEPT = 8;

    /** A schedule may have a piece for each pair of a node's rank and any other. */
    private static final int MAX_PAIRS = 4096;

    private record Recent(Facts facts, int elementBytes, boolean inPlace, Schedule schedule) {}

    private final AlgorithmChoice forced;
    private final @Nullable Recent[] entries = new Recent[KEPT];
    private int next;

    public RecentSchedules(AlgorithmChoice forced) {
        this.forced = forced;
    }

    public Schedule plan(NodeCall call, Facts facts) {
        NodeMap nodes = facts.nodes();
        int elementBytes = call.evenElementBytes();
        if (elementBytes == 0
                || facts.kind().isNeighbor()
                || (facts.bytes() < 0 && !call.isSmallMove(facts))
                || facts.inter()
                || (long) nodes.most() * nodes.groups().total() > MAX_PAIRS) {
            return Planner.plan(call, facts, Selection.choose(facts, forced));
        }
        boolean inPlace = call.inPlace();
        for (Recent entry : entries) {
            if (entry != null
                    && entry.facts.kind() == facts.kind()
                    && entry.elementBytes == elementBytes
                    && entry.inPlace == inPlace
                    && entry.facts.equals(facts)) {
                return entry.schedule;
            }
        }
        Schedule schedule = Planner.plan(call, facts, Selection.choose(facts, forced));
        entries[next] = new Recent(facts, elementBytes, inPlace, schedule);
        next = (next + 1) % KEPT;
        return schedule;
    }
}
