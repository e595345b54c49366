package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Runs;
import java.util.Arrays;

/** Sends the whole buffer in each of about log2 p steps, and keeps operands in order. */
final class RecursiveDoubling {
    private RecursiveDoubling() {}

    /**
     * Swaps partial results between ever larger halves. To get a power of two, the first nodes pair
     * up, and the odd one of each pair stands for both. It needs two nodes.
     */
    static void allReduce(
            Schedule schedule, Subgroup nodes, Span input, Span result, boolean inPlace) {
        int rank = nodes.rank();
        int power = Integer.highestOneBit(nodes.size());
        int pairs = nodes.size() - power;
        boolean paired = rank < 2 * pairs;
        if (paired && rank % 2 == 0) {
            schedule.send(nodes.node(rank + 1), input);
            schedule.endStep();
            schedule.receive(nodes.node(rank + 1), Piece.of(result));
            schedule.endStep();
            return;
        }
        Span work = result.first();
        Span partial = input;
        if (paired) {
            schedule.receive(nodes.node(rank - 1), new Piece(work, partial, false));
            schedule.endStep();
            partial = work;
        }
        int seat = paired ? rank / 2 : rank - pairs;
        for (int bit = 1; bit < power; bit *= 2) {
            int other = seat ^ bit;
            int peer = nodes.node(other < pairs ? 2 * other + 1 : other + pairs);
            Transfer sent = schedule.send(peer, partial);
            schedule.receive(
                            peer, new Piece(2 * bit < power ? work : result, partial, seat < other))
                    .trail(inPlace || partial.equals(work) ? sent : null);
            schedule.endStep();
            partial = work;
        }
        if (paired) {
            schedule.send(nodes.node(rank - 1), result);
            schedule.endStep();
        }
    }

    /** After the step at distance d, each run has the fold of the 2d - 1 runs before it. */
    static void scan(Schedule schedule, Spans spans, Runs runs) {
        int[] own = runs.byNode()[schedule.node()];
        Span[] inputs = new Span[own.length];
        Arrays.setAll(inputs, i -> spans.sent(runs.ranks()[own[i]], 0));
        Span[] upTo = inputs.clone();
        Span[] before = new Span[own.length];
        Arrays.setAll(before, i -> schedule.scratch(inputs[i].length()));
        for (int distance = 1; distance < runs.size(); distance *= 2) {
            Messages messages = new Messages(schedule);
            for (int i = 0; i < own.length; i++) {
                int above = own[i] + distance;
                int below = own[i] - distance;
                if (above < runs.size() && runs.nodes()[above] != schedule.node()) {
                    messages.to(runs.nodes()[above]).add(upTo[i]);
                }
                Piece piece = new Piece(before[i], distance == 1 ? null : before[i], false);
                if (below >= 0 && runs.nodes()[below] == schedule.node()) {
                    schedule.local(upTo[Arrays.binarySearch(own, below)], piece);
                } else if (below >= 0) {
                    messages.from(runs.nodes()[below]).add(piece);
                }
            }
            messages.exchange();
            for (int i = 0; i < own.length; i++) {
                if (own[i] >= distance && own[i] + 2 * distance < runs.size()) {
                    upTo[i] = distance == 1 ? schedule.scratch(inputs[i].length()) : upTo[i];
                    schedule.local(inputs[i], new Piece(upTo[i], before[i], true));
                }
            }
            schedule.endStep();
        }
        for (int i = 0; i < own.length; i++) {
            Chain.finishScan(schedule, spans, runs.ranks()[own[i]], own[i] == 0 ? null : before[i]);
        }
        schedule.endStep();
    }
}
