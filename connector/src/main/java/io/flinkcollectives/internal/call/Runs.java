package io.flinkcollectives.internal.call;

import java.util.Arrays;
import java.util.IntSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * One group's ranks, cut into runs: the ranks of a node whose inputs may be folded before anything
 * crosses to another. For the placement A B B A:
 *
 * <pre>
 * commutative: [0 3] [1 2]     ordered: [0] [1 2] [3]     reproducible: [0] [1] [2] [3]
 * </pre>
 *
 * @param ranks each run's
 * @param nodes each run's
 * @param byNode each node's runs
 * @param most the runs of the node that has the most
 * @param shifts for each power of two, the most runs of one node whose run so far on is elsewhere
 * @param merges for each level of a binomial tree of the runs, the most that cross to one node
 */
@SuppressWarnings("ArrayRecordComponent")
public record Runs(
        int[][] ranks,
        int[] nodes,
        int[][] byNode,
        int fewest,
        int most,
        int[] shifts,
        int[] merges) {
    /** How freely a fold may be rearranged. */
    public enum FoldOrder {
        COMMUTATIVE,
        /** Any brackets, but no swaps. */
        ORDERED,
        /** Strictly from the first rank to the last. */
        REPRODUCIBLE;

        public static FoldOrder of(boolean commutative, boolean reproducible) {
            return reproducible ? REPRODUCIBLE : commutative ? COMMUTATIVE : ORDERED;
        }
    }

    static Runs of(NodeMap map, int from, int to, FoldOrder order) {
        Map<Integer, IntStream.Builder> members = new LinkedHashMap<>();
        for (int index = from, run = 0; index < to; index++) {
            int node = map.nodeOf(index);
            if (order == FoldOrder.REPRODUCIBLE
                    || (index > from && node != map.nodeOf(index - 1))) {
                run++;
            }
            if (node >= 0) {
                members.computeIfAbsent(
                                order == FoldOrder.COMMUTATIVE ? node : run,
                                any -> IntStream.builder())
                        .add(index);
            }
        }
        int[][] ranks =
                members.values().stream()
                        .map(run -> run.build().toArray())
                        .map(run -> run.length == 1 ? map.alone(run[0]) : run)
                        .toArray(int[][]::new);
        int[] nodes = Arrays.stream(ranks).mapToInt(run -> map.nodeOf(run[0])).toArray();
        int[] counts = new int[map.size()];
        Arrays.stream(nodes).forEach(node -> counts[node]++);
        IntSummaryStatistics spread = Arrays.stream(counts).summaryStatistics();
        int[][] byNode = Arrays.stream(counts).mapToObj(int[]::new).toArray(int[][]::new);
        for (int run = nodes.length - 1; run >= 0; run--) {
            byNode[nodes[run]][--counts[nodes[run]]] = run;
        }
        int[] shifts =
                IntStream.iterate(1, distance -> distance < nodes.length, distance -> 2 * distance)
                        .map(distance -> crossings(nodes, distance, map.size()))
                        .toArray();
        int[][] arriving = new int[shifts.length][map.size()];
        countMerges(nodes, 0, nodes.length, arriving, 0);
        int[] merges =
                Arrays.stream(arriving)
                        .mapToInt(level -> Arrays.stream(level).max().orElse(0))
                        .toArray();
        return new Runs(ranks, nodes, byNode, spread.getMin(), spread.getMax(), shifts, merges);
    }

    private static void countMerges(int[] nodes, int from, int to, int[][] arriving, int level) {
        if (to - from > 1) {
            int middle = (from + to + 1) / 2;
            arriving[level][nodes[from]] += nodes[from] == nodes[middle] ? 0 : 1;
            countMerges(nodes, from, middle, arriving, level + 1);
            countMerges(nodes, middle, to, arriving, level + 1);
        }
    }

    private static int crossings(int[] nodes, int distance, int nodeCount) {
        int[] leaving = new int[nodeCount];
        for (int run = 0; run + distance < nodes.length; run++) {
            leaving[nodes[run]] += nodes[run] == nodes[run + distance] ? 0 : 1;
        }
        return Arrays.stream(leaving).max().orElse(0);
    }

    public int size() {
        return ranks.length;
    }

    /** Returns the run that a rank is in. */
    public int runOf(int index, int node) {
        return Arrays.stream(byNode[node])
                .filter(run -> Arrays.binarySearch(ranks[run], index) >= 0)
                .findFirst()
                .orElseThrow();
    }
}
