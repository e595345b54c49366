package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.spi.Kind;

/**
 * What an algorithm is chosen on. All ranks of a call know these, and see the same.
 *
 * @param root the root's index, or 0
 * @param bytes of one rank's buffer, or of its mean block; -1 where only a block's two ends know it
 * @param divisible false for values, which travel and fold whole
 * @param slices into how many each block is cut, for as many of a node's ranks to work on
 */
public record Facts(
        Kind kind,
        NodeMap nodes,
        int root,
        long bytes,
        int width,
        Runs.FoldOrder order,
        boolean divisible,
        LinkCost cost,
        int slices) {
    /** Less work than this is not worth another rank's messages. */
    private static final int SLICE_BYTES = 128 << 10;

    private static final int SLICE_POSITIONS = 16;

    public static Facts of(Call<?> call, NodeMap nodes, boolean reproducible, LinkCost cost) {
        Kind kind = call.kind();
        long length = agreedLength(call);
        long bytes = length < 0 ? -1 : length * call.type().bytes();
        Operation op = call.op();
        Runs.FoldOrder order =
                op == null
                        ? Runs.FoldOrder.COMMUTATIVE
                        : Runs.FoldOrder.of(op.isCommutative(), reproducible);
        int blocks = kind.sendsBlocks() || kind.receivesBlocks() ? call.groups().total() : 1;
        double work = (double) bytes * blocks * nodes.most();
        int slices = (int) Math.max(1, Math.min(cost.workers(nodes), work / SLICE_BYTES));
        return new Facts(kind, nodes, call.root(), bytes, call.width(), order, true, cost, slices);
    }

    private static long agreedLength(Call<?> call) {
        int longer = Math.max(call.send().length(), call.receive().length());
        int ranks = call.groups().total();
        boolean inter = call.groups().isInter();
        return switch (call.kind()) {
            case BARRIER, BROADCAST, REDUCE, ALL_REDUCE, SCAN, EXCLUSIVE_SCAN -> longer;
            case ALL_TO_ALL ->
                    inter || call.send().varies() || call.receive().varies() ? -1 : longer / ranks;
            case ALL_GATHER -> inter ? -1 : call.receive().total() / ranks;
            case REDUCE_SCATTER -> inter ? -1 : call.send().total() / ranks;
            default -> -1;
        };
    }

    /**
     * Returns the facts of a call on values. No rank knows the others' sizes, so a fold is planned
     * for values that cost a little more than a message does.
     *
     * @param positions how many values of each rank are folded side by side
     */
    public static Facts ofValues(
            Kind kind,
            NodeMap nodes,
            int root,
            Runs.FoldOrder order,
            int positions,
            LinkCost cost) {
        long bytes = kind.reduces() ? 2 * cost.message() : kind == Kind.BROADCAST ? 0 : -1;
        int slices = Math.min(cost.workers(nodes), 1 + positions / SLICE_POSITIONS);
        return new Facts(kind, nodes, root, bytes, 1, order, false, cost, slices);
    }

    public boolean inter() {
        return nodes.groups().isInter();
    }

    /** Tells whether each rank fetches the blocks that come from its own node. */
    public boolean pulls() {
        return !kind.reduces() && kind != Kind.BARRIER && (kind != Kind.BROADCAST || !divisible);
    }

    /** Returns the runs of a group's inputs. A scan's are consecutive ranks, whatever its op. */
    Runs runs(int side) {
        return nodes.runs(
                side,
                kind.isScan() && order == Runs.FoldOrder.COMMUTATIVE
                        ? Runs.FoldOrder.ORDERED
                        : order);
    }

    /** Returns the runs of the group whose inputs a rooted call folds, or else of the first. */
    Runs runs() {
        return runs(inter() && kind.isRooted() ? 1 - nodes.groups().side(root) : 0);
    }
}
