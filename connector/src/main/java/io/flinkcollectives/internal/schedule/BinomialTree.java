package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Runs;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Halves the nodes, or the runs, again and again; the half without the data's holder gets a holder
 * of its own. Subtrees are consecutive, so a reduction keeps its operands in order for any root.
 *
 * <pre>
 * 5 nodes, root 3:  [0 1 2 | 3 4] 3-0,  [0 1 | 2] 0-2 and [3 | 4] 3-4,  [0 | 1] 0-1
 * </pre>
 */
final class BinomialTree {
    private BinomialTree() {}

    private record TreeEdge(int peer, boolean toParent) {}

    /** Returns a vertex's edge at each level from the top down, or null where it has none. */
    private static @Nullable TreeEdge[] edges(int rank, int size, int root) {
        @Nullable TreeEdge[] edges = new TreeEdge[Selection.log2(size)];
        for (int level = 0, from = 0, to = size, holder = root; to - from > 1; level++) {
            int middle = (from + to + 1) / 2;
            int child = holder < middle ? middle : from;
            if (rank == holder || rank == child) {
                edges[level] = new TreeEdge(rank == holder ? child : holder, rank == child);
            }
            holder = (rank < middle) == (holder < middle) ? holder : child;
            from = rank < middle ? from : middle;
            to = rank < middle ? middle : to;
        }
        return edges;
    }

    static void broadcast(Schedule schedule, Subgroup nodes, int root, Span data) {
        for (TreeEdge edge : edges(nodes.rank(), nodes.size(), root)) {
            if (edge != null && edge.toParent) {
                schedule.receive(nodes.node(edge.peer), Piece.of(data));
            } else if (edge != null) {
                schedule.send(nodes.node(edge.peer), data);
            }
            schedule.endStep();
        }
    }

    /**
     * Folds all runs into the run {@code root}, a level at a time.
     *
     * @param result where the root's node wants the fold, or null for anywhere
     * @return where the fold is, on the root's node
     */
    static @Nullable Span reduce(
            Schedule schedule, Spans spans, Runs runs, int root, @Nullable Span result) {
        int[] own = runs.byNode()[schedule.node()];
        Span[] partials = new Span[own.length];
        @Nullable TreeEdge[][] edges = new TreeEdge[own.length][];
        Arrays.setAll(partials, i -> spans.sent(runs.ranks()[own[i]], 0));
        Arrays.setAll(edges, i -> edges(own[i], runs.size(), root));
        for (int level = Selection.log2(runs.size()) - 1; level >= 0; level--) {
            Messages messages = new Messages(schedule);
            for (int i = 0; i < own.length; i++) {
                TreeEdge edge = edges[i][level];
                if (edge == null) {
                    continue;
                }
                int node = runs.nodes()[edge.peer];
                Span partial = partials[i];
                if (edge.toParent) {
                    if (node != schedule.node()) {
                        messages.to(node).add(partial);
                    }
                    continue;
                }
                partials[i] =
                        level == 0 && result != null
                                ? result
                                : partial.area() == Span.Area.SCRATCH
                                        ? partial
                                        : schedule.scratch(partial.length());
                Piece piece = new Piece(partials[i], partial, own[i] < edge.peer);
                if (node == schedule.node()) {
                    schedule.local(partials[Arrays.binarySearch(own, edge.peer)], piece);
                } else {
                    messages.from(node).add(piece);
                }
            }
            messages.exchange();
        }
        int at = Arrays.binarySearch(own, root);
        return at < 0 ? null : partials[at];
    }
}
