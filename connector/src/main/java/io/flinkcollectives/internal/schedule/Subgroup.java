package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.call.Runs;
import java.util.Arrays;

/** The nodes that an algorithm runs on, in its order. A node's rank is its position there. */
@SuppressWarnings("ArrayRecordComponent")
record Subgroup(int[] nodes, int rank) {
    /** Returns the nodes that have runs. No node may have two. */
    static Subgroup of(Runs runs, int self) {
        int[] own = runs.byNode()[self];
        return new Subgroup(runs.nodes(), own.length == 0 ? -1 : own[0]);
    }

    static Subgroup all(NodeMap map) {
        int[] nodes = new int[map.size()];
        Arrays.setAll(nodes, node -> node);
        return new Subgroup(nodes, map.own());
    }

    /** Returns all these nodes but the one of this rank. */
    Subgroup without(int other) {
        int[] rest = new int[nodes.length - 1];
        Arrays.setAll(rest, at -> nodes[at < other ? at : at + 1]);
        return new Subgroup(rest, rank == other ? -1 : rank < other ? rank : rank - 1);
    }

    boolean includesSelf() {
        return rank >= 0;
    }

    int size() {
        return nodes.length;
    }

    int node(int of) {
        return nodes[of];
    }

    /** Returns the rank so many places on, going round. */
    int after(int distance) {
        return Math.floorMod(rank + distance, nodes.length);
    }
}
