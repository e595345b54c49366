package io.flinkcollectives.internal.schedule;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;

/** Collects blocks into one message for each other node. Both ends add them in the same order. */
final class Messages {
    /** How many nodes a rank sends to at once. */
    private static final int WINDOW = 8;

    private final Schedule schedule;
    private final int size;
    private final TreeMap<Integer, List<Span>> sent = new TreeMap<>();
    private final TreeMap<Integer, List<Piece>> received = new TreeMap<>();

    Messages(Schedule schedule) {
        this.schedule = schedule;
        this.size = schedule.nodes().size();
    }

    /** Returns the blocks of the message to a node, which is sent even if it stays empty. */
    List<Span> to(int node) {
        return sent.computeIfAbsent(
                Math.floorMod(node - schedule.node(), size), any -> new ArrayList<>());
    }

    List<Piece> from(int node) {
        return received.computeIfAbsent(
                Math.floorMod(schedule.node() - node, size), any -> new ArrayList<>());
    }

    /**
     * Adds the messages to the schedule, the nearest nodes first. A node sends to node + i in the
     * step in which it receives from node - i, so the nearest open message always has both its
     * ends.
     */
    void exchange() {
        exchange(any -> false);
    }

    /** Also ends a step after each large message, if this node both sends and receives. */
    void exchange(Predicate<List<Span>> isLarge) {
        for (int end = WINDOW;
                !sent.isEmpty() || !received.isEmpty();
                end = (end / WINDOW + 1) * WINDOW) {
            while (!sent.isEmpty() && sent.firstKey() <= end) {
                Map.Entry<Integer, List<Span>> next = sent.pollFirstEntry();
                schedule.send((schedule.node() + next.getKey()) % size, next.getValue());
                if (received.containsKey(next.getKey())
                        && !sent.isEmpty()
                        && isLarge.test(next.getValue())) {
                    end = next.getKey();
                }
            }
            while (!received.isEmpty() && received.firstKey() <= end) {
                Map.Entry<Integer, List<Piece>> next = received.pollFirstEntry();
                schedule.receive(
                        Math.floorMod(schedule.node() - next.getKey(), size), next.getValue());
            }
            schedule.endStep();
        }
        schedule.endStep();
    }
}
