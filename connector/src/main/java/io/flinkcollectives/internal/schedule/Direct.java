package io.flinkcollectives.internal.schedule;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.spi.Peers;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntFunction;

/** Every block goes straight to its destination: one hop, and one message for each edge. */
final class Direct {
    /** How many peers a rank sends to at once. */
    static final int WINDOW = 8;

    private Direct() {}

    private record Edge(int distance, boolean receives, int sendSlot, int peer, Span span) {}

    private static final Comparator<Edge> ORDER =
            Comparator.comparingInt(Edge::distance)
                    .thenComparing(Edge::receives)
                    .thenComparingInt(Edge::sendSlot);

    /**
     * Moves blocks between peers, the nearest first. A rank sends to rank + i in the step in which
     * it receives from rank - i, so both ends of a message are in the same window.
     */
    static void move(
            Schedule schedule,
            Groups groups,
            Peers peers,
            IntFunction<Span> send,
            IntFunction<Span> receive) {
        int self = groups.self();
        List<Edge> edges = new ArrayList<>();
        for (int slot = 0; slot < peers.destinations().length; slot++) {
            int to = peers.destinations()[slot];
            if (to >= 0 && to != self) {
                int distance = Math.floorMod(to - self, groups.total());
                edges.add(new Edge(distance, false, slot, to, send.apply(slot)));
            }
        }
        for (int slot = 0; slot < peers.sources().length; slot++) {
            int from = peers.sources()[slot];
            if (from >= 0 && from != self) {
                int distance = Math.floorMod(self - from, groups.total());
                edges.add(
                        new Edge(
                                distance, true, peers.sourceSlot(slot), from, receive.apply(slot)));
            }
        }
        edges.sort(ORDER);
        int window = -1;
        for (Edge edge : edges) {
            int next = (edge.distance - 1) / WINDOW;
            if (window >= 0 && next != window) {
                schedule.endStep();
            }
            window = next;
            if (edge.receives) {
                schedule.receive(edge.peer, Piece.of(edge.span));
            } else {
                schedule.send(edge.peer, edge.span);
            }
        }
        for (int slot = 0; slot < peers.sources().length; slot++) {
            if (peers.sources()[slot] == self) {
                schedule.copy(send.apply(peers.sourceSlot(slot)), receive.apply(slot));
            }
        }
        schedule.endStep();
    }

    /**
     * Sends to its peers and folds what arrives, strictly from the first source to the last. Each
     * receive trails the one before it, so the fold is pipelined and needs no room for the inputs.
     */
    static void fold(
            Schedule schedule, int self, Peers peers, IntFunction<Span> send, Span result) {
        boolean inPlace = false;
        for (int slot = 0; slot < peers.destinations().length; slot++) {
            inPlace |= send.apply(slot).equals(result);
            if (peers.destinations()[slot] != self) {
                schedule.send(peers.destinations()[slot], send.apply(slot));
            }
        }
        if (peers.sources().length == 0) {
            schedule.endStep();
            return;
        }
        Span target = inPlace ? schedule.scratch(result.length()) : result;
        Span partial = null;
        Transfer previous = null;
        for (int slot = 0; slot < peers.sources().length; slot++) {
            int from = peers.sources()[slot];
            Piece piece = new Piece(target, partial, true);
            if (from != self) {
                previous = schedule.receive(from, piece).trail(previous);
            } else if (partial != null) {
                previous =
                        schedule.local(send.apply(peers.sourceSlot(slot)), piece).trail(previous);
            } else {
                partial = send.apply(peers.sourceSlot(slot));
                continue;
            }
            partial = target;
        }
        schedule.endStep();
        schedule.copy(requireNonNull(partial), result);
        schedule.endStep();
    }
}
