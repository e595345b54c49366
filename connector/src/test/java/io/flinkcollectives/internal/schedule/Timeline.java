package io.flinkcollectives.internal.schedule;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The transfers of all nodes' schedules, and when they end on a network with a latency and a
 * bandwidth. A node sends and receives at once; its sends of a step share one port, and its
 * receives another, which several peers at once make slower, as does an exchange with other peers
 * than the last. A transfer that trails another is a segment behind it. Copying and combining are
 * free.
 */
final class Timeline {
    /** What a message costs. */
    record Network(double latencyMicros, double gigabytesPerSecond) {
        double micros(int messages, double bytes) {
            return messages * latencyMicros + bytes / gigabytesPerSecond / 1000;
        }

        LinkCost cost() {
            return LinkCost.of(latencyMicros, 1000 * gigabytesPerSecond);
        }
    }

    /** All the sends, or all the receives, of one step. */
    private static final class Port {
        int peer = -1;
        boolean crowded;
        boolean switched;
        int messages;
        long elements;
        double start;
    }

    /**
     * One transfer. Its first segment is through at {@code first}, and all of it at {@code end}.
     */
    private static final class Event {
        long length;
        boolean beginsStep;
        boolean beginsPort;
        Port port;

        /** What its port has carried once it is through, if the port has one peer. */
        int messages;

        long elements;
        Event leader;
        Event sender;
        double start;
        double first;
        double end = -1;
    }

    private final List<List<Event>> events = new ArrayList<>();

    /** Takes the schedule of each node's only worker, by that rank's index. */
    Timeline(Map<Integer, Schedule> schedules) {
        Map<Long, Deque<Event>> sends = new HashMap<>();
        List<Runnable> pairings = new ArrayList<>();
        schedules.forEach(
                (rank, schedule) -> {
                    List<Event> own = new ArrayList<>();
                    events.add(own);
                    int lastTaker = -1;
                    for (List<Transfer> step : schedule.steps()) {
                        Map<Transfer.Action, Port> ports =
                                Map.of(
                                        Transfer.Action.SEND,
                                        new Port(),
                                        Transfer.Action.RECEIVE,
                                        new Port());
                        int first = own.size();
                        for (Transfer transfer : step) {
                            Event event = new Event();
                            event.length = transfer.length();
                            event.beginsStep = own.size() == first;
                            event.leader =
                                    transfer.trails() < 0
                                            ? null
                                            : own.get(first + transfer.trails());
                            event.port = ports.get(transfer.action());
                            own.add(event);
                            if (event.port != null) {
                                event.beginsPort = event.port.messages++ == 0;
                                event.port.elements += event.length;
                                event.messages = event.port.messages;
                                event.elements = event.port.elements;
                                event.port.crowded |=
                                        !event.beginsPort && event.port.peer != transfer.peer();
                                event.port.peer = transfer.peer();
                            }
                            if (transfer.action() == Transfer.Action.SEND) {
                                sends.computeIfAbsent(
                                                link(rank, transfer.peer()),
                                                any -> new ArrayDeque<>(1))
                                        .add(event);
                            } else if (transfer.action() == Transfer.Action.RECEIVE) {
                                long link = link(transfer.peer(), rank);
                                pairings.add(() -> event.sender = sends.get(link).remove());
                            }
                        }
                        int taker = ports.get(Transfer.Action.SEND).peer;
                        if (taker >= 0 && ports.get(Transfer.Action.RECEIVE).peer >= 0) {
                            ports.get(Transfer.Action.SEND).switched =
                                    lastTaker >= 0 && taker != lastTaker;
                            lastTaker = taker;
                        }
                    }
                });
        pairings.forEach(Runnable::run);
    }

    private static long link(int from, int to) {
        return from * 1_000_003L + to;
    }

    /** Returns when the last node ends, if each element of the schedules had this size. */
    double micros(Network network, double elementBytes) {

        double[] stepStarts = new double[events.size()];
        double[] clocks = new double[events.size()];
        int[] next = new int[events.size()];
        for (boolean open = true; open; ) {
            open = false;
            for (int node = 0; node < next.length; node++) {
                for (; next[node] < events.get(node).size(); next[node]++) {
                    Event event = events.get(node).get(next[node]);
                    if (event.sender != null && event.sender.end < 0) {
                        open = true;
                        break;
                    }
                    stepStarts[node] = event.beginsStep ? clocks[node] : stepStarts[node];
                    time(event, stepStarts[node], network, elementBytes);
                    clocks[node] = Math.max(clocks[node], event.end);
                }
            }
        }
        return Arrays.stream(clocks).max().orElseThrow();
    }

    private static void time(Event event, double stepStart, Network network, double elementBytes) {
        double leaderFirst = event.leader == null ? stepStart : event.leader.first;
        double leaderEnd = event.leader == null ? stepStart : event.leader.end;
        if (event.port == null) {
            event.first = leaderFirst;
            event.end = leaderEnd;
            return;
        }
        double hop =
                network.micros(
                        1,
                        Math.min(event.length * elementBytes, (double) network.cost().segment()));
        if (event.sender == null) {
            event.start = leaderFirst;
            event.first = leaderFirst + hop;
            event.end = leaderEnd + hop;
        } else {
            event.start = Math.max(stepStart, event.sender.start);
            event.first = Math.max(leaderFirst, event.sender.first);
            event.end = Math.max(leaderEnd, event.sender.end);
        }
        Port port = event.port;
        port.start = event.beginsPort ? event.start : port.start;
        double busy =
                port.crowded
                        ? network.micros(
                                port.messages, port.elements * elementBytes * Selection.CROWDING)
                        : network.micros(
                                event.messages,
                                event.elements
                                        * elementBytes
                                        * (port.switched ? Selection.SWITCHING : 1));
        event.end = Math.max(event.end, port.start + busy);
    }
}
