package io.flinkcollectives.internal.schedule;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * The messages of all ranks' schedules, and when they end on a network with a latency and a
 * bandwidth. A rank sends and receives at once; its sends of a step share one port, and its
 * receives another. Copying and combining are free.
 */
final class Timeline {
    private static final int CHUNK_BYTES = 256 << 10;

    /** What a message costs. */
    record Network(double latencyMicros, double gigabytesPerSecond) {
        double micros(int messages, double bytes) {
            return messages * latencyMicros + bytes / gigabytesPerSecond / 1000;
        }
    }

    private static final class Step {
        int sends;
        int receives;
        long sent;
        long received;
        boolean relays;
        Step[] senders;
        double sendStart;
        double sendEnd;
    }

    private final Step[][] steps;

    Timeline(int size, IntFunction<Schedule> schedules) {
        steps = new Step[size][];
        int[][] sends = new int[size][];
        int[][] receives = new int[size][];
        for (int rank = 0; rank < size; rank++) {
            List<List<Transfer>> plan = schedules.apply(rank).steps();
            steps[rank] = plan.stream().map(Timeline::summarise).toArray(Step[]::new);
            sends[rank] = messages(plan, Transfer.Action.SEND);
            receives[rank] = messages(plan, Transfer.Action.RECEIVE);
        }
        // Both lists are sorted by peer, so one cursor for each sender pairs the k-th with the
        // k-th.
        int[] cursors = new int[size];
        for (int rank = 0; rank < size; rank++) {
            for (int message : receives[rank]) {
                int from = message >> 16;
                Step step = steps[rank][message & 0xFFFF];
                step.senders[step.receives++] = steps[from][sends[from][cursors[from]++] & 0xFFFF];
            }
        }
    }

    private static Step summarise(List<Transfer> transfers) {
        Step step = new Step();
        int receives = 0;
        for (Transfer transfer : transfers) {
            if (transfer.action() == Transfer.Action.SEND) {
                step.sends++;
                step.sent += transfer.length();
                step.relays |= transfer.trails() >= 0;
            } else if (transfer.action() == Transfer.Action.RECEIVE) {
                receives++;
                step.received += transfer.length();
            }
        }
        step.senders = new Step[receives];
        return step;
    }

    /** Returns each message as its peer above its step: there may be 16 million of them. */
    private static int[] messages(List<List<Transfer>> plan, Transfer.Action type) {
        IntStream.Builder messages = IntStream.builder();
        for (int step = 0; step < plan.size(); step++) {
            for (Transfer transfer : plan.get(step)) {
                if (transfer.action() == type) {
                    messages.add(transfer.peer() << 16 | step);
                }
            }
        }
        return messages.build().sorted().toArray();
    }

    /** Returns when the last rank ends, if each element of the schedules had this size. */
    double micros(Network network, double elementBytes) {
        Arrays.stream(steps).flatMap(Arrays::stream).forEach(step -> step.sendEnd = -1);
        double[] clocks = new double[steps.length];
        int[] next = new int[steps.length];
        for (boolean open = true; open; ) {
            open = false;
            for (int rank = 0; rank < steps.length; rank++) {
                while (next[rank] < steps[rank].length) {
                    double end = end(steps[rank][next[rank]], clocks[rank], network, elementBytes);
                    if (end < 0) {
                        open = true;
                        break;
                    }
                    clocks[rank] = end;
                    next[rank]++;
                }
            }
        }
        return Arrays.stream(clocks).max().orElseThrow();
    }

    /** Returns when a step ends, or -1 while that depends on a sender that has yet to start. */
    private static double end(Step step, double start, Network network, double elementBytes) {
        double sending = network.micros(step.sends, step.sent * elementBytes);
        if (!step.relays) {
            step.sendStart = start;
            step.sendEnd = start + sending;
        }
        double firstSent = step.receives == 0 ? start : Double.MAX_VALUE;
        double lastSent = start;
        for (Step sender : step.senders) {
            if (sender.sendEnd < 0) {
                return -1;
            }
            firstSent = Math.min(firstSent, Math.max(start, sender.sendStart));
            lastSent = Math.max(lastSent, sender.sendEnd);
        }
        double received = step.received * elementBytes;
        if (step.relays) {
            step.sendStart = firstSent + network.micros(1, Math.min(received, CHUNK_BYTES));
            step.sendEnd = step.sendStart + sending;
        }
        return Math.max(
                step.sendEnd,
                Math.max(lastSent, firstSent + network.micros(step.receives, received)));
    }
}
