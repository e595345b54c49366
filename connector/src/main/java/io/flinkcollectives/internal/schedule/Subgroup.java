package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.spi.Peers;

/** The ordered part of a group that an algorithm runs on, which includes this rank. */
@SuppressWarnings("ArrayRecordComponent")
record Subgroup(int[] indexes, int self, int rank) {
    Subgroup(int[] indexes, int self) {
        this(indexes, self, find(indexes, self));
    }

    private static int find(int[] indexes, int self) {
        int rank = 0;
        while (indexes[rank] != self) {
            rank++;
        }
        return rank;
    }

    int size() {
        return indexes.length;
    }

    int index(int rank) {
        return indexes[rank];
    }

    /** Returns the rank so many places on, going round. */
    int after(int distance) {
        return Math.floorMod(rank + distance, indexes.length);
    }

    /** Returns the peers with which each of these ranks sends to all of them. */
    Peers allToAll() {
        return Peers.between(indexes, indexes, rank);
    }
}
