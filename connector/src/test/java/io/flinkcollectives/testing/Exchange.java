package io.flinkcollectives.testing;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.spi.Kind;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Who sends what to whom in one call, worked out from MPI's definitions and not from the product's
 * routes. Ranks are counted over both groups.
 *
 * @param firstSize less than {@code total} for an inter-communicator
 * @param edges each rank's destinations, in the neighbour calls
 */
public record Exchange(Kind kind, int total, int firstSize, int root, List<int[]> edges) {
    public static final List<Kind> KINDS =
            List.copyOf(EnumSet.range(Kind.BARRIER, Kind.NEIGHBOR_ALL_TO_ALL));

    /** A rank, and which of its blocks it sends. */
    public record Source(int rank, int block) {}

    /** Draws a root, and a graph with self edges, repeated edges and isolated ranks. */
    public static Exchange random(Kind kind, int total, int firstSize, Random random) {
        List<int[]> edges =
                Stream.generate(() -> random.ints(random.nextInt(4), 0, total).toArray())
                        .limit(total)
                        .toList();
        return new Exchange(kind, total, firstSize, random.nextInt(total), edges);
    }

    public static List<Kind> kinds(boolean inter) {
        return KINDS.stream()
                .filter(kind -> !inter || !(kind.isScan() || kind.isNeighbor()))
                .toList();
    }

    public boolean isInter() {
        return firstSize < total;
    }

    public Topology topology() {
        return Topology.graph(edges);
    }

    /** Returns a rank's number within its own group. */
    public int local(int rank) {
        return rank < firstSize ? rank : rank - firstSize;
    }

    private boolean arePeers(int rank, int other) {
        return !isInter() || (rank < firstSize) != (other < firstSize);
    }

    private IntStream peers(int rank) {
        return IntStream.range(0, total).filter(other -> arePeers(rank, other));
    }

    public int rootArgument(int rank) {
        return arePeers(rank, root)
                ? local(root)
                : rank == root ? Communicator.ROOT : Communicator.NO_RANK;
    }

    /** Returns the rank behind each of a rank's send slots. */
    public int[] destinations(int rank) {
        return switch (kind) {
            case BARRIER -> new int[0];
            case BROADCAST, SCATTER -> peers(rank).filter(any -> rank == root).toArray();
            case GATHER, REDUCE -> peers(rank).filter(other -> other == root).toArray();
            case NEIGHBOR_ALL_GATHER, NEIGHBOR_ALL_TO_ALL -> edges.get(rank);
            default -> peers(rank).toArray();
        };
    }

    /** Returns what a rank receives or folds, in order. */
    public List<Source> sources(int rank) {
        if (kind.isNeighbor()) {
            List<Source> sources = new ArrayList<>();
            for (int from = 0; from < total; from++) {
                for (int slot = 0; slot < edges.get(from).length; slot++) {
                    if (edges.get(from)[slot] == rank) {
                        sources.add(new Source(from, kind.sendsBlocks() ? slot : 0));
                    }
                }
            }
            return sources;
        }
        IntPredicate sends =
                switch (kind) {
                    case BARRIER -> from -> false;
                    case BROADCAST, SCATTER -> from -> from == root;
                    case GATHER, REDUCE -> from -> rank == root;
                    case SCAN -> from -> from <= rank;
                    case EXCLUSIVE_SCAN -> from -> from < rank;
                    default -> from -> true;
                };
        return peers(rank)
                .filter(sends)
                .mapToObj(from -> new Source(from, kind.sendsBlocks() ? local(rank) : 0))
                .toList();
    }

    public Groups groups(int[] hosts, int rank) {
        return new Groups(IntStream.range(0, total).toArray(), hosts, firstSize, rank);
    }

    @Override
    public String toString() {
        return kind + " on " + firstSize + " + " + (total - firstSize) + " ranks, root " + root;
    }
}
