package io.flinkcollectives.internal.schedule;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Turns the calls of a node's ranks, and an algorithm that can run them, into one rank's schedule.
 * The node's first ranks are its workers. They share the messages by slice or, where the lengths
 * are not known to all, by peer.
 *
 * <p>A call has one flow of data for each group: from its ranks to themselves or, in an
 * inter-communicator, to the other group.
 */
public final class Planner {
    private final Schedule schedule;
    private final Facts facts;
    private final NodeMap nodes;
    private final Spans spans;
    private final AlgorithmChoice algorithm;
    private final int sides;

    private Planner(Schedule schedule, Spans spans, AlgorithmChoice algorithm) {
        this.schedule = schedule;
        this.facts = spans.facts();
        this.nodes = facts.nodes();
        this.spans = spans;
        this.algorithm = algorithm;
        this.sides = facts.inter() ? 2 : 1;
    }

    public static Schedule plan(NodeCall call, Facts facts, AlgorithmChoice algorithm) {
        NodeMap nodes = facts.nodes();
        Schedule schedule = new Schedule(nodes, facts.bytes() < 0);
        int position = nodes.position(nodes.groups().self());
        if (facts.bytes() < 0 && !facts.kind().reduces() && algorithm == AlgorithmChoice.DIRECT) {
            int workers = facts.cost().workers(nodes);
            if (position < workers) {
                Direct.move(
                        schedule,
                        new Spans(call, facts, 0, 1),
                        node -> (node + nodes.own()) % workers == position);
            }
        } else if (position < facts.slices()) {
            new Planner(schedule, new Spans(call, facts, position, facts.slices()), algorithm)
                    .plan();
        }
        if (facts.pulls() && facts.divisible()) {
            pull(schedule, new Spans(call, facts, 0, 1));
        }
        return schedule;
    }

    /** Fetches the blocks that this rank gets from its own node. */
    private static void pull(Schedule schedule, Spans spans) {
        NodeMap nodes = schedule.nodes();
        Groups groups = nodes.groups();
        Peers peers = spans.call().peers(groups.self());
        List<Piece> pieces = new ArrayList<>();
        for (int slot = 0; slot < peers.sources().length; slot++) {
            int source = peers.sources()[slot];
            if (source >= 0 && nodes.nodeOf(source) == nodes.own()) {
                Span from =
                        spans.sent(
                                source,
                                spans.facts().kind().sendsBlocks() ? peers.sourceSlot(slot) : 0);
                Span to = spans.received(groups.self(), slot);
                spans.checkLengths(from, to);
                pieces.add(Piece.of(to).from(from));
            }
        }
        if (!pieces.isEmpty()) {
            schedule.alongside(pieces);
        }
    }

    static List<Span> each(int[] numbers, IntFunction<Span> span) {
        List<Span> all = new ArrayList<>(numbers.length);
        for (int number : numbers) {
            all.add(span.apply(number));
        }
        return all;
    }

    private void plan() {
        boolean direct = algorithm == AlgorithmChoice.DIRECT;
        switch (facts.kind()) {
            case BARRIER -> {
                if (direct) {
                    Direct.barrier(schedule);
                } else {
                    Bruck.allGather(schedule, Subgroup.all(nodes), any -> List.of());
                }
            }
            case BROADCAST -> broadcast();
            case REDUCE -> reduce();
            case ALL_REDUCE -> allReduce();
            case REDUCE_SCATTER -> reduceScatter();
            case SCAN, EXCLUSIVE_SCAN -> {
                switch (algorithm) {
                    case CHAIN -> Chain.scan(schedule, spans);
                    case BRUCK -> Bruck.scan(schedule, spans, facts.runs());
                    default -> RecursiveDoubling.scan(schedule, spans, facts.runs());
                }
            }
            default -> {
                if (direct) {
                    Direct.move(schedule, spans, node -> true);
                } else if (facts.kind() == Kind.ALL_TO_ALL) {
                    Bruck.allToAll(schedule, spans);
                } else {
                    allGather();
                }
            }
        }
        schedule.endStep();
    }

    /** Returns the ranks that get a group's data, with one run for each node. */
    private Runs takers(int side) {
        return nodes.runs(sides - 1 - side, Runs.FoldOrder.COMMUTATIVE);
    }

    private Subgroup takingNodes(int side) {
        return Subgroup.of(takers(side), nodes.own());
    }

    /** Returns this node's ranks that get a group's data, if it has any. */
    private int @Nullable [] ownTakers(int side) {
        int[] own = takers(side).byNode()[nodes.own()];
        return own.length == 0 ? null : takers(side).ranks()[own[0]];
    }

    private @Nullable Span result(int side) {
        int[] takers = ownTakers(side);
        return takers == null ? null : spans.received(takers, 0);
    }

    private void broadcast() {
        Subgroup all = Subgroup.all(nodes);
        int root = nodes.nodeOf(facts.root());
        Span result = result(nodes.groups().side(facts.root()));
        Span data = root == nodes.own() ? spans.sent(facts.root(), 0) : requireNonNull(result);
        switch (algorithm) {
            case DIRECT -> Direct.move(schedule, spans, node -> true);
            case CHAIN -> Chain.broadcast(schedule, all, root, data);
            case SCATTER_GATHER -> ScatterGather.broadcast(schedule, all, root, data);
            default -> BinomialTree.broadcast(schedule, all, root, data);
        }
        if (root == nodes.own()
                && result != null
                && nodes.ranks(root).length > 1
                && !facts.pulls()) {
            schedule.alongside(List.of(Piece.of(result).from(data)));
        }
    }

    /** Each node's blocks go to one taking node, itself if it is one. The takers then gather. */
    private void allGather() {
        Messages messages = new Messages(schedule);
        List<List<List<Span>>> blocks = new ArrayList<>();
        for (int side = 0; side < sides; side++) {
            Runs givers = nodes.runs(side, Runs.FoldOrder.COMMUTATIVE);
            Runs takers = takers(side);
            int[] own = ownTakers(side);
            List<List<Span>> held = new ArrayList<>();
            blocks.add(held);
            while (held.size() < takers.size()) {
                held.add(new ArrayList<>());
            }
            for (int giver = 0; giver < givers.size(); giver++) {
                int from = givers.nodes()[giver];
                int taker =
                        takers.byNode()[from].length > 0
                                ? takers.byNode()[from][0]
                                : giver % takers.size();
                int to = takers.nodes()[taker];
                List<Span> its =
                        from == nodes.own()
                                ? each(givers.ranks()[giver], rank -> spans.sent(rank, 0))
                                : own == null
                                        ? List.of()
                                        : each(
                                                givers.ranks()[giver],
                                                rank ->
                                                        spans.received(
                                                                own, nodes.groups().rank(rank)));
                held.get(taker).addAll(its);
                if (from != to && from == nodes.own()) {
                    messages.to(to).addAll(its);
                } else if (from != to && to == nodes.own()) {
                    messages.from(from).addAll(Piece.all(its));
                }
            }
        }
        messages.exchange();
        for (int side = 0; side < sides; side++) {
            if (takingNodes(side).includesSelf() && algorithm == AlgorithmChoice.CHAIN) {
                Chain.allGather(schedule, takingNodes(side), blocks.get(side)::get);
            } else if (takingNodes(side).includesSelf()) {
                Bruck.allGather(schedule, takingNodes(side), blocks.get(side)::get);
            }
        }
    }

    private void reduce() {
        Runs runs = facts.runs();
        int root = nodes.nodeOf(facts.root());
        Span result = root == nodes.own() ? spans.received(facts.root(), 0) : null;
        switch (algorithm) {
            case DIRECT ->
                    foldWhole(
                            runs, new Subgroup(new int[] {root}, result == null ? -1 : 0), result);
            case CHAIN ->
                    Chain.reduce(
                            schedule,
                            Subgroup.all(nodes),
                            root,
                            spans.sent(runs.ranks()[nodes.own()], 0),
                            result);
            case SCATTER_GATHER -> {
                if (TwoNodes.suits(facts)) {
                    new TwoNodes(schedule, spans).reduce(root, result);
                } else {
                    ScatterGather.reduce(schedule, spans, runs, root, result);
                }
            }
            default -> {
                int[] near = runs.byNode()[root];
                int top =
                        !facts.inter()
                                ? runs.runOf(facts.root(), root)
                                : near.length > 0 ? near[0] : 0;
                Span total =
                        BinomialTree.reduce(
                                schedule, spans, runs, top, near.length > 0 ? result : null);
                hand(runs.nodes()[top], total, root, result);
            }
        }
    }

    private void foldWhole(Runs runs, Subgroup owners, @Nullable Span result) {
        Direct.fold(
                schedule,
                runs,
                owners,
                (ranks, owner) -> List.of(spans.sent(ranks, 0)),
                result == null ? List.of() : List.of(result),
                spans.call().inPlace());
    }

    /** Moves a fold from one node to another, or within one. Each gives the span that it has. */
    private void hand(int from, @Nullable Span total, int to, @Nullable Span result) {
        if (from == nodes.own() && to == nodes.own()) {
            schedule.copy(requireNonNull(total), requireNonNull(result));
        } else if (from == nodes.own()) {
            schedule.send(to, requireNonNull(total));
        } else if (to == nodes.own()) {
            schedule.receive(from, Piece.of(requireNonNull(result)));
        }
    }

    private void allReduce() {
        Runs runs = facts.runs();
        switch (algorithm) {
            case RECURSIVE_DOUBLING ->
                    RecursiveDoubling.allReduce(
                            schedule,
                            takingNodes(0),
                            spans.sent(runs.ranks()[nodes.own()], 0),
                            requireNonNull(result(0)),
                            spans.call().inPlace());
            case BRUCK -> Bruck.allReduce(schedule, spans, runs, requireNonNull(result(0)));
            case CHAIN -> allReduceInARing();
            case DIRECT -> allReduceDirectly();
            case SCATTER_GATHER -> {
                if (TwoNodes.suits(facts)) {
                    new TwoNodes(schedule, spans).allReduce(requireNonNull(result(0)));
                    return;
                }
                for (int side = 0; side < sides; side++) {
                    ScatterGather.foldParts(
                            schedule, spans, facts.runs(side), takingNodes(side), result(side));
                }
                spread(
                        (takers, result) ->
                                ScatterGather.gatherParts(schedule, takers, result, facts.width()));
            }
            default -> {
                @Nullable Span[] totals = new Span[sides];
                for (int side = 0; side < sides; side++) {
                    totals[side] =
                            BinomialTree.reduce(
                                    schedule,
                                    spans,
                                    facts.runs(side),
                                    0,
                                    facts.inter() ? null : result(0));
                }
                // In one step, so that neither group waits for the other to go first.
                for (int side = 0; side < sides; side++) {
                    hand(
                            facts.runs(side).nodes()[0],
                            totals[side],
                            takers(side).nodes()[0],
                            result(side));
                }
                spread((takers, result) -> BinomialTree.broadcast(schedule, takers, 0, result));
            }
        }
    }

    private void allReduceInARing() {
        Subgroup ring = takingNodes(0);
        Span result = requireNonNull(result(0));
        if (facts.order() == Runs.FoldOrder.COMMUTATIVE) {
            Chain.allReduce(
                    schedule,
                    ring,
                    spans.sent(facts.runs().ranks()[nodes.own()], 0),
                    result,
                    facts.width());
            return;
        }
        // A ring would fold the last rank's input before the first's.
        ScatterGather.foldParts(schedule, spans, facts.runs(), ring, result);
        schedule.endStep();
        Chain.allGather(
                schedule, ring, part -> List.of(result.part(part, ring.size(), facts.width())));
    }

    private void allReduceDirectly() {
        if (spans.call().inPlace() && !facts.inter()) {
            // The inputs are still being sent while the result forms.
            Span result = requireNonNull(result(0));
            Span total = schedule.scratch(result.length());
            foldWhole(facts.runs(), takingNodes(0), total);
            schedule.endStep();
            schedule.copy(total, result);
            return;
        }
        for (int side = 0; side < sides; side++) {
            foldWhole(facts.runs(side), takingNodes(side), result(side));
        }
    }

    /** Ends the step, and then runs an algorithm among the nodes that get each group's result. */
    private void spread(BiConsumer<Subgroup, Span> algorithmOfTakers) {
        schedule.endStep();
        for (int side = 0; side < sides; side++) {
            Span result = result(side);
            if (result != null) {
                algorithmOfTakers.accept(takingNodes(side), result);
            }
        }
    }

    /** Compares the blocks that a group gives on this node, as no message would. */
    private void checkBlocksGiven(int side) {
        int[] givers = ownTakers(1 - side);
        if (givers == null) {
            return;
        }
        for (int[] takers : takers(side).ranks()) {
            for (int taker : takers) {
                Span block = spans.sent(givers, nodes.groups().rank(taker));
                if (nodes.nodeOf(taker) == nodes.own()) {
                    spans.checkLengths(block, spans.received(taker, 0));
                }
            }
        }
    }

    private void reduceScatter() {
        for (int side = 0; side < sides; side++) {
            if (facts.bytes() < 0) {
                checkBlocksGiven(side);
            }

            Runs runs = facts.runs(side);
            Runs takers = takers(side);
            Subgroup owners = takingNodes(side);
            int[] own = ownTakers(side);
            List<Span> result =
                    own == null ? List.of() : each(own, rank -> spans.received(rank, 0));
            Direct.Inputs inputs =
                    (ranks, owner) ->
                            each(
                                    takers.ranks()[owner],
                                    to -> spans.sent(ranks, nodes.groups().rank(to)));
            if (algorithm == AlgorithmChoice.BRUCK) {
                IntFunction<List<Span>> input =
                        owner -> inputs.of(runs.ranks()[owners.rank()], owner);
                Bruck.reduceScatter(
                        schedule,
                        owners,
                        input,
                        owner ->
                                owner == owners.rank()
                                        ? result
                                        : input.apply(owner).stream()
                                                .map(span -> schedule.scratch(span.length()))
                                                .toList());
                return;
            }
            long bytes = facts.bytes() * nodes.most() / facts.slices();
            if (Direct.takesTurns(facts, bytes)) {
                Direct.foldInTurns(schedule, runs, owners, inputs, result);
                return;
            }
            if (TwoNodes.suits(facts) && facts.cost().isLarge(bytes)) {
                new TwoNodes(schedule, spans).reduceScatter(inputs, result);
                return;
            }
            int segments = Direct.segments(facts, runs, bytes);
            for (int i = 0; i < segments; i++) {
                int segment = i;
                UnaryOperator<List<Span>> cut =
                        all ->
                                segments == 1
                                        ? all
                                        : all.stream()
                                                .map(
                                                        span ->
                                                                span.part(
                                                                        segment,
                                                                        segments,
                                                                        facts.width()))
                                                .toList();
                Direct.fold(
                        schedule,
                        runs,
                        owners,
                        (ranks, owner) -> cut.apply(inputs.of(ranks, owner)),
                        cut.apply(result),
                        !facts.inter() && spans.call().inPlace());
            }
        }
    }
}
