package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.spi.Peers;

/** The ordered part of a group that an algorithm runs on, which includes this rank. */
final class Subgroup {
    private final int[] indexes;
    private final int rank;

    Subgroup(int[] indexes, int self) {
        this.indexes = indexes;
        int found = 0;
        while (indexes[found] != self) {
            found++;
        }
        this.rank = found;
    }

    int size() {
        return indexes.length;
    }

    int rank() {
        return rank;
    }

    int self() {
        return indexes[rank];
    }

    int[] indexes() {
        return indexes;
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
