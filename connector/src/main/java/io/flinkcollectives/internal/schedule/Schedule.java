package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.NodeMap;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * One rank's part in a call: steps that run in turn, each of transfers that run together. Messages
 * go from node to node. If several of a node's ranks work on a call, each talks to the rank at its
 * own position in the other node.
 */
public final class Schedule {
    private final NodeMap nodes;
    private final int worker;
    private final boolean listsCounts;
    private final List<List<Transfer>> steps = new ArrayList<>();
    private List<Transfer> step = new ArrayList<>();
    private int scratchLength;

    Schedule(NodeMap nodes, boolean listsCounts) {
        this.nodes = nodes;
        this.worker = nodes.position(nodes.groups().self());
        this.listsCounts = listsCounts;
    }

    public List<List<Transfer>> steps() {
        return steps;
    }

    public int scratchLength() {
        return scratchLength;
    }

    /** Tells whether only the two ends know a block's length, so that a message must list them. */
    public boolean listsCounts() {
        return listsCounts;
    }

    NodeMap nodes() {
        return nodes;
    }

    /** Returns this rank's node. */
    int node() {
        return nodes.own();
    }

    Span scratch(int length) {
        Span span = Span.scratch(scratchLength, length);
        scratchLength = Math.addExact(scratchLength, length);
        return span;
    }

    Transfer send(int node, Span span) {
        return add(Transfer.Action.SEND, node, List.of(Piece.of(span)));
    }

    Transfer send(int node, List<Span> spans) {
        return add(Transfer.Action.SEND, node, Piece.all(spans));
    }

    Transfer receive(int node, Piece piece) {
        return receive(node, List.of(piece));
    }

    Transfer receive(int node, List<Piece> pieces) {
        return add(Transfer.Action.RECEIVE, node, pieces);
    }

    Transfer local(Span source, Piece piece) {
        return local(List.of(piece.from(source)));
    }

    Transfer local(List<Piece> pieces) {
        return add(Transfer.Action.LOCAL, -1, pieces);
    }

    void copy(Span from, Span to) {
        if (!from.equals(to)) {
            local(from, Piece.of(to));
        }
    }

    /** Adds local work that depends on nothing to a finished schedule, beside its first step. */
    void alongside(List<Piece> pieces) {
        if (steps.isEmpty()) {
            steps.add(new ArrayList<>());
        }
        steps.get(0).add(new Transfer(Transfer.Action.LOCAL, -1, pieces, steps.get(0).size()));
    }

    void endStep() {
        if (step.size() > 2 || (step.size() == 2 && step.get(0).action() == step.get(1).action())) {
            Map<Integer, Transfer> last = new HashMap<>();
            for (Transfer transfer : step) {
                if (transfer.action() != Transfer.Action.LOCAL) {
                    int link =
                            transfer.action() == Transfer.Action.SEND
                                    ? transfer.peer()
                                    : ~transfer.peer();
                    transfer.queueBehind(last.put(link, transfer));
                }
            }
        }
        if (!step.isEmpty()) {
            steps.add(step);
            step = new ArrayList<>();
        }
    }

    private Transfer add(Transfer.Action action, int node, List<Piece> pieces) {
        Transfer transfer =
                new Transfer(
                        action, node < 0 ? -1 : nodes.ranks(node)[worker], pieces, step.size());
        step.add(transfer);
        return transfer;
    }
}
