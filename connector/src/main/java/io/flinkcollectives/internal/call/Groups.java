package io.flinkcollectives.internal.call;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.topology.Neighbors;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import java.util.Arrays;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The ranks of one communicator as one of them sees them. They are one group or, in an
 * inter-communicator, two. An <em>index</em> counts over both, the first group first.
 */
public final class Groups {
    private static final int[] NOBODY = {};

    private final int[] worldRanks;
    private final int[] nodes;
    private final int firstSize;
    private final int self;
    private final int[] own;
    private final int[] remote;
    private final int nodeCount;
    private final Peers allToAll;

    // Only the running call touches these.
    private @Nullable NodeMap everyone;
    private @Nullable NodeMap some;
    private @Nullable Object someFor;

    /**
     * Takes the ranks by index.
     *
     * @param nodes a number for each index, equal for those that share memory
     * @param firstSize the size of the first group, which is all of an ordinary communicator
     */
    public Groups(int[] worldRanks, int[] nodes, int firstSize, int self) {
        this.worldRanks = worldRanks;
        this.nodes = nodes;
        this.firstSize = firstSize;
        this.self = self;
        int[] first = IntStream.range(0, firstSize).toArray();
        int[] second = IntStream.range(firstSize, worldRanks.length).toArray();
        this.own = self < firstSize ? first : second;
        this.remote = self < firstSize && second.length > 0 ? second : first;
        this.nodeCount = (int) Arrays.stream(nodes).distinct().count();
        this.allToAll = Peers.between(remote, remote, self - own[0]);
    }

    /** Returns the groups of some of these indexes, this rank's among them. */
    public Groups subset(int[] indexes, int firstSize) {
        return new Groups(
                Arrays.stream(indexes).map(this::worldRank).toArray(),
                Arrays.stream(indexes).map(this::node).toArray(),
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
    public int[] remote() {
        return remote;
    }

    public int worldRank(int index) {
        return worldRanks[index];
    }

    public int node(int index) {
        return nodes[index];
    }

    public int nodeCount() {
        return nodeCount;
    }

    /** Returns all ranks by node. */
    public NodeMap nodeMap() {
        if (everyone == null) {
            everyone = new NodeMap(this, index -> true);
        }
        return everyone;
    }

    /**
     * Returns the ranks of a call by node. Those without neighbours take no part, and nor do the
     * root's group mates in an inter-communicator.
     */
    public NodeMap nodeMap(Kind kind, int rootIndex, @Nullable Topology topology) {
        if (topology != null) {
            Neighbors neighbors = Internals.neighbors(topology);
            return nodeMap(neighbors, neighbors::hasEdges);
        }
        return isInter() && kind.isRooted()
                ? nodeMap(
                        rootIndex,
                        index ->
                                rootIndex >= 0
                                        && (index == rootIndex || side(index) != side(rootIndex)))
                : nodeMap();
    }

    private NodeMap nodeMap(Object key, IntPredicate takesPart) {
        if (some == null || !key.equals(someFor)) {
            some =
                    IntStream.range(0, total()).allMatch(takesPart)
                            ? nodeMap()
                            : new NodeMap(this, takesPart);
            someFor = key;
        }
        return some;
    }

    /** Returns 0 for an index of the first group, and 1 for one of the second. */
    public int side(int index) {
        return index < firstSize ? 0 : 1;
    }

    /** Returns an index's rank within its own group. */
    public int rank(int index) {
        return index - side(index) * firstSize;
    }

    /**
     * Returns this rank's peers in a collective, after checking that the groups allow it.
     *
     * @param root as the user gave it
     */
    public Peers peers(Kind kind, int root, @Nullable Topology topology) {
        if (isInter() && (kind.isScan() || kind.isNeighbor())) {
            throw new IllegalArgumentException("An inter-communicator has no " + kind);
        }
        if (kind.isNeighbor()) {
            if (topology == null || topology.size() != total()) {
                throw new IllegalArgumentException(
                        "The topology must have "
                                + total()
                                + " ranks, but "
                                + (topology == null ? "is null" : "has " + topology.size()));
            }
            Neighbors neighbors = Internals.neighbors(topology);

            return new Peers(
                    neighbors.destinations(self),
                    neighbors.sources(self),
                    neighbors.sourceSlots()[self],
                    0);
        }
        if (!kind.isRooted()) {
            return allToAll;
        }
        int rootIndex = rootIndex(root);
        int[] many = rootIndex == self ? remote : NOBODY;
        int[] one = isInter() && root < 0 ? NOBODY : new int[] {rootIndex};
        return kind == Kind.BROADCAST || kind == Kind.SCATTER
                ? Peers.between(many, one, rank())
                : Peers.between(one, many, 0);
    }

    /** Returns the root's index, or NO_RANK on a rank that does not know it. */
    public int rootIndex(int root) {
        if (root >= 0 && root < remote.length) {
            return remote[root];
        }
        if (isInter() && (root == Communicator.ROOT || root == Communicator.NO_RANK)) {
            return root == Communicator.ROOT ? self : Communicator.NO_RANK;
        }
        throw new IllegalArgumentException(
                "The root " + root + " is out of range for a group of " + remote.length + " ranks");
    }
}
