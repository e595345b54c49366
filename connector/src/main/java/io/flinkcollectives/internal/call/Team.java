package io.flinkcollectives.internal.call;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The ranks of one communicator as one of them sees them. An inter-communicator's team has both
 * groups, the first group first. An <em>index</em> is a position in the team.
 */
public final class Team {
    private final int[] worldRanks;
    private final int[] hosts;
    private final int firstSize;
    private final int self;
    private final int[] own;
    private final int[] peers;
    private final int hostCount;
    private final Route allToAll;

    /**
     * Makes a team.
     *
     * @param hosts a number for each index, equal for those that share memory
     * @param firstSize the size of the first group, which is all of an ordinary communicator
     */
    public Team(int[] worldRanks, int[] hosts, int firstSize, int self) {
        this.worldRanks = worldRanks;
        this.hosts = hosts;
        this.firstSize = firstSize;
        this.self = self;
        int[] first = IntStream.range(0, firstSize).toArray();
        int[] second = IntStream.range(firstSize, worldRanks.length).toArray();
        this.own = self < firstSize ? first : second;
        this.peers = self < firstSize && second.length > 0 ? second : first;
        this.hostCount = (int) Arrays.stream(hosts).distinct().count();
        this.allToAll = Route.between(peers, peers, self - own[0]);
    }

    /** Returns the team of some of these indexes, this rank's among them. */
    public Team subset(int[] indexes, int firstSize) {
        return new Team(
                Arrays.stream(indexes).map(this::worldRank).toArray(),
                Arrays.stream(indexes).map(this::host).toArray(),
                firstSize,
                IntStream.range(0, indexes.length)
                        .filter(i -> indexes[i] == self)
                        .findFirst()
                        .orElseThrow());
    }

    public int self() {
        return self;
    }

    /** Returns the number of indexes, over both groups. */
    public int total() {
        return worldRanks.length;
    }

    public int firstSize() {
        return firstSize;
    }

    public boolean isInter() {
        return firstSize < worldRanks.length;
    }

    public int rank() {
        return self - own[0];
    }

    /** Returns the indexes of this rank's group. */
    public int[] own() {
        return own;
    }

    /** Returns the indexes that this rank exchanges with: the other group, if there is one. */
    public int[] peers() {
        return peers;
    }

    public int worldRank(int index) {
        return worldRanks[index];
    }

    public int host(int index) {
        return hosts[index];
    }

    public int hostCount() {
        return hostCount;
    }

    Route allToAll() {
        return allToAll;
    }
}
