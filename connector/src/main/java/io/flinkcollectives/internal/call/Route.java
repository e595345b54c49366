package io.flinkcollectives.internal.call;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.topology.Neighbors;
import org.jspecify.annotations.Nullable;

/** Whom one rank sends to and receives from in a call, as team indexes by slot. */
public final class Route {
    private static final int[] NOBODY = {};

    private final int[] destinations;
    private final int[] sources;
    private final int @Nullable [] sourceSlots;
    private final int commonSlot;

    private Route(int[] destinations, int[] sources, int @Nullable [] sourceSlots, int commonSlot) {
        this.destinations = destinations;
        this.sources = sources;
        this.sourceSlots = sourceSlots;
        this.commonSlot = commonSlot;
    }

    /** Makes a route on which every source sends to this rank through its slot {@code slot}. */
    public static Route between(int[] destinations, int[] sources, int slot) {
        return new Route(destinations, sources, null, slot);
    }

    /**
     * Returns the route of a collective, after checking that the team allows it.
     *
     * @param root as the user gave it
     */
    public static Route of(Kind kind, Team team, int root, @Nullable Topology topology) {
        if (team.isInter() && (kind.isScan() || kind.isNeighbor())) {
            throw new IllegalArgumentException("An inter-communicator has no " + kind);
        }
        if (kind.isNeighbor()) {
            if (topology == null || topology.size() != team.total()) {
                throw new IllegalArgumentException(
                        "The topology must have "
                                + team.total()
                                + " ranks, but "
                                + (topology == null ? "is null" : "has " + topology.size()));
            }
            Neighbors neighbors = topology.neighbors();
            int self = team.self();
            return new Route(
                    neighbors.destinations(self),
                    neighbors.sources(self),
                    neighbors.sourceSlots(self),
                    0);
        }
        if (!kind.isRooted()) {
            return team.allToAll();
        }
        int rootIndex = rootIndex(team, root);
        int[] many = rootIndex == team.self() ? team.peers() : NOBODY;
        int[] one = team.isInter() && root < 0 ? NOBODY : new int[] {rootIndex};
        return kind == Kind.BROADCAST || kind == Kind.SCATTER
                ? between(many, one, team.rank())
                : between(one, many, 0);
    }

    /** Returns the root's index in the team, or NO_RANK on a rank that does not know it. */
    public static int rootIndex(Team team, int root) {
        if (root >= 0 && root < team.peers().length) {
            return team.peers()[root];
        }
        if (team.isInter() && (root == Communicator.ROOT || root == Communicator.NO_RANK)) {
            return root == Communicator.ROOT ? team.self() : Communicator.NO_RANK;
        }
        throw new IllegalArgumentException(
                "The root "
                        + root
                        + " is out of range for a group of "
                        + team.peers().length
                        + " ranks");
    }

    /** Returns the index behind each send slot; a negative one is nobody. */
    public int[] destinations() {
        return destinations;
    }

    /** Returns the index behind each receive slot; a negative one is nobody. */
    public int[] sources() {
        return sources;
    }

    /** Returns the source's send slot that feeds this receive slot. */
    public int sourceSlot(int slot) {
        return sourceSlots == null ? commonSlot : sourceSlots[slot];
    }
}
