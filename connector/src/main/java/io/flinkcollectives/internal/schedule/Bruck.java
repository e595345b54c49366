package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.call.Runs;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;

/** Exchanges with nodes at doubling distances round a circle: ceil(log2 p) steps for any p. */
final class Bruck {
    private Bruck() {}

    /**
     * Doubles the run of blocks that each node holds, from its own block onwards. With no data it
     * is a barrier.
     *
     * <pre>
     * 5 nodes, node 0 holds:  0,  0 1,  0 1 2 3,  0 1 2 3 4
     * </pre>
     */
    static void allGather(Schedule schedule, Subgroup nodes, IntFunction<List<Span>> blocks) {
        for (int held = 1; held < nodes.size(); held *= 2) {
            List<Span> sent = new ArrayList<>();
            List<Span> received = new ArrayList<>();
            for (int i = 0; i < Math.min(held, nodes.size() - held); i++) {
                sent.addAll(blocks.apply(nodes.after(i)));
                received.addAll(blocks.apply(nodes.after(held + i)));
            }
            schedule.send(nodes.node(nodes.after(-held)), sent);
            schedule.receive(nodes.node(nodes.after(held)), Piece.all(received));
            schedule.endStep();
        }
    }

    /**
     * Halves the run of blocks that each node holds partial results for, and so sends each block
     * once. It reorders operands, and needs two nodes.
     *
     * @param work where a block's partial result may be kept; the result, for this node's block
     */
    static void reduceScatter(
            Schedule schedule,
            Subgroup nodes,
            IntFunction<List<Span>> input,
            IntFunction<List<Span>> work) {
        List<List<Span>> partials = new ArrayList<>();
        List<List<Span>> targets = new ArrayList<>();
        for (int i = 0; i < nodes.size(); i++) {
            partials.add(input.apply(nodes.after(i)));
            if (i < nodes.size() / 2) {
                targets.add(work.apply(nodes.after(i)));
            }
        }
        for (int held = nodes.size(); held > 1; held = (held + 1) / 2) {
            int kept = (held + 1) / 2;
            List<Span> sent = new ArrayList<>();
            partials.subList(kept, held).forEach(sent::addAll);
            schedule.send(nodes.node(nodes.after(kept)), sent);
            List<Piece> received = new ArrayList<>();
            for (int i = 0; i < held - kept; i++) {
                for (int part = 0; part < targets.get(i).size(); part++) {
                    received.add(
                            new Piece(targets.get(i).get(part), partials.get(i).get(part), true));
                }
                partials.set(i, targets.get(i));
            }
            schedule.receive(nodes.node(nodes.after(-kept)), received);
            schedule.endStep();
        }
    }

    /** Moves the equal blocks between two nodes by the binary digits of their distance. */
    static void allToAll(Schedule schedule, Spans spans) {
        NodeMap map = schedule.nodes();
        Subgroup nodes = Subgroup.all(map);
        int[] own = map.ranks(map.own());
        int length = spans.sent(own[0], 0).length();
        List<List<Span>> held = new ArrayList<>(List.of(List.of()));
        for (int distance = 1; distance < nodes.size(); distance++) {
            held.add(
                    blocks(
                            own,
                            map.ranks(nodes.after(distance)),
                            (from, to) -> spans.sent(from, to)));
        }
        for (int hop = 1; hop < nodes.size(); hop *= 2) {
            List<Span> sent = new ArrayList<>();
            List<Span> received = new ArrayList<>();
            for (int distance = hop; distance < nodes.size(); distance = (distance + 1) | hop) {
                sent.addAll(held.get(distance));
                int covered = distance & (2 * hop - 1);
                int[] sources = map.ranks(nodes.after(-covered));
                int count = sources.length * map.ranks(nodes.after(distance - covered)).length;
                held.set(
                        distance,
                        covered == distance
                                ? blocks(sources, own, (from, to) -> spans.received(to, from))
                                : List.of(schedule.scratch(Math.multiplyExact(count, length))));
                received.addAll(held.get(distance));
            }
            schedule.send(nodes.after(hop), sent);
            schedule.receive(nodes.after(-hop), Piece.all(received));
            schedule.endStep();
        }
    }

    private static List<Span> blocks(
            int[] sources, int[] destinations, BiFunction<Integer, Integer, Span> block) {
        List<Span> blocks = new ArrayList<>();
        for (int from : sources) {
            for (int to : destinations) {
                blocks.add(block.apply(from, to));
            }
        }
        return blocks;
    }

    /** Gathers every run's input on every node, and folds them there strictly in order. */
    static void allReduce(Schedule schedule, Spans spans, Runs runs, Span result) {
        Span[] inputs = gatherRuns(schedule, spans, runs);
        Span work = result.first();
        Transfer previous = null;
        for (int run = 1; run < runs.size(); run++) {
            Piece piece =
                    new Piece(
                            run == runs.size() - 1 ? result : work,
                            run == 1 ? inputs[0] : work,
                            true);
            previous = schedule.local(inputs[run], piece).trail(previous);
        }
        schedule.endStep();
    }

    /** Gathers every run's input on every node, which folds the prefixes of its own runs. */
    static void scan(Schedule schedule, Spans spans, Runs runs) {
        Span[] prefixes = gatherRuns(schedule, spans, runs);
        int[] own = runs.byNode()[schedule.node()];
        Transfer previous = null;
        for (int run = 1; run < own[own.length - 1]; run++) {
            previous =
                    schedule.local(prefixes[run], new Piece(prefixes[run], prefixes[run - 1], true))
                            .trail(previous);
        }
        schedule.endStep();
        for (int run : own) {
            Chain.finishScan(
                    schedule, spans, runs.ranks()[run], run == 0 ? null : prefixes[run - 1]);
        }
        schedule.endStep();
    }

    private static Span[] gatherRuns(Schedule schedule, Spans spans, Runs runs) {
        int[] own = runs.byNode()[schedule.node()];
        int length = spans.sent(runs.ranks()[own[0]], 0).length();
        Span[] inputs = new Span[runs.size()];
        Arrays.setAll(inputs, run -> schedule.scratch(length));
        for (int run : own) {
            schedule.copy(spans.sent(runs.ranks()[run], 0), inputs[run]);
        }
        schedule.endStep();
        allGather(
                schedule,
                Subgroup.all(schedule.nodes()),
                node -> Planner.each(runs.byNode()[node], run -> inputs[run]));
        return inputs;
    }
}
