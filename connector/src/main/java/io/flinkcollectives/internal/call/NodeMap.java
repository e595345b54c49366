package io.flinkcollectives.internal.call;

import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * The ranks that take part in a call, by node, as one rank sees them. Ranks are given by their
 * index, and nodes are numbered in the order of their first ranks.
 */
public final class NodeMap {
    private final Groups groups;
    private final int[] nodes;
    private final int[] positions;
    private final int[][] ranks;
    private final int[] @Nullable [] alone;
    private final int fewest;
    private final int most;
    private final @Nullable Runs[] runs = new Runs[2 * Runs.FoldOrder.values().length];

    NodeMap(Groups groups, IntPredicate takesPart) {
        this.groups = groups;
        this.nodes = new int[groups.total()];
        this.positions = new int[nodes.length];
        this.alone = new int[nodes.length][];
        Map<Integer, Integer> numbers = new HashMap<>();
        int[] sizes = new int[nodes.length];
        for (int index = 0; index < nodes.length; index++) {
            nodes[index] = -1;
            if (takesPart.test(index)) {
                nodes[index] = numbers.computeIfAbsent(groups.node(index), any -> numbers.size());
                positions[index] = sizes[nodes[index]]++;
            }
        }
        this.ranks =
                Arrays.stream(sizes, 0, numbers.size()).mapToObj(int[]::new).toArray(int[][]::new);
        for (int index = 0; index < nodes.length; index++) {
            if (nodes[index] >= 0) {
                ranks[nodes[index]][positions[index]] = index;
            }
        }
        this.fewest = Arrays.stream(sizes, 0, ranks.length).min().orElse(0);
        this.most = Arrays.stream(sizes).max().orElse(0);
    }

    public Groups groups() {
        return groups;
    }

    public int size() {
        return ranks.length;
    }

    /** Returns this rank's node, or -1 if it takes no part. */
    public int own() {
        return nodes[groups.self()];
    }

    public int nodeOf(int index) {
        return nodes[index];
    }

    /** Returns a rank's place among those of its node. */
    public int position(int index) {
        return positions[index];
    }

    public int[] ranks(int node) {
        return ranks[node];
    }

    /** Returns an array of just this rank, and always the same one. */
    public int[] alone(int index) {
        int[] one = alone[index];
        if (one == null) {
            one = new int[] {index};
            alone[index] = one;
        }
        return one;
    }

    /** Returns the ranks of the node that has the fewest. */
    public int fewest() {
        return fewest;
    }

    public int most() {
        return most;
    }

    /** Returns the runs of the first group, which is side 0, or of the second. */
    @SuppressWarnings("EnumOrdinal")
    public Runs runs(int side, Runs.FoldOrder order) {
        int key = 2 * order.ordinal() + side;
        Runs known = runs[key];
        if (known == null) {
            int border = groups.firstSize();
            known =
                    Runs.of(
                            this,
                            side == 0 ? 0 : border,
                            side == 0 ? border : groups.total(),
                            order);
            runs[key] = known;
        }
        return known;
    }
}
