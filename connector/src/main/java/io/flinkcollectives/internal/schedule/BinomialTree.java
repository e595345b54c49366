package io.flinkcollectives.internal.schedule;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Halves the ranks again and again; the half without the data's holder gets a holder of its own.
 * Subtrees are consecutive ranks, so a reduction keeps its operands in order for any root.
 *
 * <pre>
 * 5 ranks, root 3:  [0 1 2 | 3 4] 3-0,  [0 1 | 2] 0-2 and [3 | 4] 3-4,  [0 | 1] 0-1
 * </pre>
 */
final class BinomialTree {
    private BinomialTree() {}

    private record TreeEdge(int peer, boolean toParent) {}

    /** Returns this rank's edges from the top down: its parent, then its children. */
    private static List<TreeEdge> edges(Subgroup ranks, int root) {
        List<TreeEdge> edges = new ArrayList<>();
        int rank = ranks.rank();
        for (int from = 0, to = ranks.size(), holder = root; to - from > 1; ) {
            int middle = (from + to + 1) / 2;
            int child = holder < middle ? middle : from;
            if (rank == holder || rank == child) {
                edges.add(new TreeEdge(rank == holder ? child : holder, rank == child));
            }
            holder = (rank < middle) == (holder < middle) ? holder : child;
            from = rank < middle ? from : middle;
            to = rank < middle ? middle : to;
        }
        return edges;
    }

    static void broadcast(Schedule schedule, Subgroup ranks, int root, List<Span> data) {
        for (TreeEdge edge : edges(ranks, root)) {
            if (edge.toParent) {
                schedule.receive(ranks.index(edge.peer), Piece.all(data));
            } else {
                schedule.send(ranks.index(edge.peer), data);
            }
            schedule.endStep();
        }
    }

    /** Folds into the root's {@code result}; other ranks give null. */
    static void reduce(
            Schedule schedule, Subgroup ranks, int root, Span input, @Nullable Span result) {
        List<TreeEdge> edges = edges(ranks, root);
        Collections.reverse(edges);
        Span partial = input;
        Span target = result;
        for (TreeEdge edge : edges) {
            if (edge.toParent) {
                schedule.send(ranks.index(edge.peer), partial);
            } else {
                target = target == null ? schedule.scratch(input.length()) : target;
                schedule.receive(
                        ranks.index(edge.peer),
                        new Piece(target, partial, ranks.rank() < edge.peer));
                partial = target;
            }
            schedule.endStep();
        }
        if (result != null) {
            schedule.copy(partial, result);
            schedule.endStep();
        }
    }
}
