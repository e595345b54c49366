package io.flinkcollectives.internal.schedule;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.spi.Peers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Every block goes straight to its destination: one hop, and one message for each pair of nodes.
 */
final class Direct {
    private Direct() {}

    private record Edge(int source, int sourceSlot, int rank, int slot) {}

    private static final Comparator<Edge> ORDER =
            Comparator.comparingInt(Edge::source).thenComparingInt(Edge::sourceSlot);

    static void barrier(Schedule schedule) {
        Messages messages = new Messages(schedule);
        for (int node = 0; node < schedule.nodes().size(); node++) {
            if (node != schedule.node()) {
                messages.to(node);
                messages.from(node);
            }
        }
        messages.exchange();
    }

    /**
     * Moves blocks to and from the other nodes that this rank {@code serves}. A block for several
     * ranks of one node crosses once.
     */
    static void move(Schedule schedule, Spans spans, IntPredicate serves) {
        NodeMap nodes = schedule.nodes();
        boolean blocks = spans.facts().kind().sendsBlocks();
        IntPredicate crosses =
                peer ->
                        peer >= 0
                                && nodes.nodeOf(peer) != nodes.own()
                                && serves.test(nodes.nodeOf(peer));
        Messages messages = new Messages(schedule);
        List<Edge> edges = new ArrayList<>();
        for (int rank : nodes.ranks(nodes.own())) {
            Peers peers = spans.call().peers(rank);
            for (int slot = 0; slot < peers.destinations().length; slot++) {
                if (crosses.test(peers.destinations()[slot])) {
                    List<Span> sent = messages.to(nodes.nodeOf(peers.destinations()[slot]));
                    if (blocks || sent.isEmpty() || sent.get(sent.size() - 1).ranks()[0] != rank) {
                        sent.add(spans.sent(rank, blocks ? slot : 0));
                    }
                }
            }
            for (int slot = 0; slot < peers.sources().length; slot++) {
                if (crosses.test(peers.sources()[slot])) {
                    edges.add(
                            new Edge(
                                    peers.sources()[slot],
                                    blocks ? peers.sourceSlot(slot) : 0,
                                    rank,
                                    slot));
                }
            }
        }
        edges.sort(ORDER);
        for (int from = 0, to; from < edges.size(); from = to) {
            Edge first = edges.get(from);
            to = from + 1;
            while (to < edges.size() && ORDER.compare(first, edges.get(to)) == 0) {
                to++;
            }
            messages.from(nodes.nodeOf(first.source))
                    .add(Piece.of(target(spans, edges.subList(from, to))));
        }
        messages.exchange(
                sent ->
                        spans.facts()
                                .cost()
                                .isLarge(sent.stream().mapToLong(spans.call()::bytes).sum()));
    }

    private static Span target(Spans spans, List<Edge> edges) {
        if (edges.size() == 1) {
            return spans.received(edges.get(0).rank, edges.get(0).slot);
        }
        int[] ranks = new int[edges.size()];
        int[] slots = new int[ranks.length];
        Arrays.setAll(ranks, i -> edges.get(i).rank);
        Arrays.setAll(slots, i -> edges.get(i).slot);
        return spans.of(Span.Area.RECEIVE, ranks, slots, 0);
    }

    /** What a run gives to one of the nodes that fold. */
    @FunctionalInterface
    interface Inputs {
        List<Span> of(int[] ranks, int owner);
    }

    /**
     * Sends each run's input to the owners, which fold what arrives strictly from the first run to
     * the last. Each receive trails the one before it, so the fold is pipelined and needs no room
     * for the inputs. It leaves the step open.
     *
     * @param result of an owner, and empty on other nodes
     * @param inPlace whether the result may be where an input is
     * @return the transfer that writes the result, on an owner
     */
    static @Nullable Transfer fold(
            Schedule schedule,
            Runs runs,
            Subgroup owners,
            Inputs inputs,
            List<Span> result,
            boolean inPlace) {
        return fold(schedule, runs, 0, runs.size(), owners, inputs, result, inPlace);
    }

    /** Folds only the runs from {@code first} to {@code end}. */
    static @Nullable Transfer fold(
            Schedule schedule,
            Runs runs,
            int first,
            int end,
            Subgroup owners,
            Inputs inputs,
            List<Span> result,
            boolean inPlace) {
        for (int run : runs.byNode()[schedule.node()]) {
            for (int i = 1; run >= first && run < end && i <= owners.size(); i++) {
                int owner = owners.after(i);
                if (owner != owners.rank()) {
                    schedule.send(owners.node(owner), inputs.of(runs.ranks()[run], owner));
                }
            }
        }
        if (!owners.includesSelf()) {
            return null;
        }
        List<Span> work = new ArrayList<>();
        result.forEach(span -> work.add(inPlace ? schedule.scratch(span.length()) : span.first()));
        List<Span> partial = null;
        Transfer previous = null;
        for (int run = first; run < end; run++) {
            boolean last = run == end - 1;
            List<Span> own =
                    runs.nodes()[run] == schedule.node()
                            ? inputs.of(runs.ranks()[run], owners.rank())
                            : null;
            if (own != null && partial == null && !last) {
                partial = own;
                continue;
            }
            List<Piece> pieces = pieces(last ? result : work, partial, true, own);
            previous =
                    (own == null
                                    ? schedule.receive(runs.nodes()[run], pieces)
                                    : schedule.local(pieces))
                            .trail(previous);
            partial = work;
        }
        return previous;
    }

    /** Tells whether to fold so many bytes for each owner {@link #foldInTurns in turns}. */
    static boolean takesTurns(Facts facts, long bytes) {
        return !facts.inter()
                && facts.order() != Runs.FoldOrder.REPRODUCIBLE
                && facts.runs().most() == 1
                && facts.nodes().size() > 2
                && facts.divisible()
                && facts.cost().isLarge(bytes);
    }

    /**
     * Does what {@link #fold} does with one run on each node, but with one message at a time.
     * Inputs then come in falling order round the circle, so those of higher nodes are folded
     * apart.
     */
    static void foldInTurns(
            Schedule schedule, Runs runs, Subgroup owners, Inputs inputs, List<Span> result) {
        int[] ranks = runs.ranks()[owners.rank()];
        boolean last = owners.rank() == owners.size() - 1;
        List<Span> lower = inputs.of(ranks, owners.rank());
        List<Span> higher = null;
        for (int distance = 1; distance < owners.size(); distance++) {
            int from = owners.after(-distance);
            schedule.send(
                    owners.node(owners.after(distance)), inputs.of(ranks, owners.after(distance)));
            List<Span> partial = from < owners.rank() ? lower : higher;
            if (from < owners.rank()) {
                lower = last && from == 0 ? result : result.stream().map(Span::first).toList();
            } else if (higher == null) {
                higher = result.stream().map(span -> schedule.scratch(span.length())).toList();
            }
            schedule.receive(
                    owners.node(from),
                    pieces(
                            from < owners.rank() ? lower : requireNonNull(higher),
                            partial,
                            false,
                            null));
            schedule.endStep();
        }
        if (higher != null) {
            schedule.local(pieces(result, lower, true, higher));
        }
    }

    static List<Piece> pieces(
            List<Span> targets,
            @Nullable List<Span> operands,
            boolean operandFirst,
            @Nullable List<Span> sources) {
        List<Piece> pieces = new ArrayList<>();
        for (int i = 0; i < targets.size(); i++) {
            pieces.add(
                    new Piece(
                            targets.get(i),
                            operands == null ? null : operands.get(i),
                            operandFirst,
                            sources == null ? null : sources.get(i)));
        }
        return pieces;
    }

    /**
     * Returns into how many segments to cut a fold of so many bytes for each owner. A node's runs
     * queue on its link, so without them the first runs' nodes would send while the others wait.
     */
    static int segments(Facts facts, Runs runs, long bytes) {
        long each = Math.max(64 << 10, 32 * facts.cost().message());
        return runs.most() == 1 || !facts.divisible()
                ? 1
                : (int) Math.max(1, Math.min(bytes / each, 512 / runs.size()));
    }
}
