package io.flinkcollectives.internal.schedule;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Runs;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Gives each node one part of a large buffer, so that none sends more than twice its size. */
final class ScatterGather {
    private ScatterGather() {}

    /** Scatters over the nodes other than the root's, which then gather among themselves. */
    static void broadcast(Schedule schedule, Subgroup nodes, int root, Span data) {
        Subgroup others = nodes.without(root);
        IntFunction<Span> parts = part -> data.part(part, others.size(), 1);
        if (!others.includesSelf()) {
            Messages messages = new Messages(schedule);
            for (int part = 0; part < others.size(); part++) {
                messages.to(others.node(part)).add(parts.apply(part));
            }
            messages.exchange();
            return;
        }
        schedule.receive(nodes.node(root), Piece.of(parts.apply(others.rank())));
        schedule.endStep();
        Bruck.allGather(schedule, others, part -> List.of(parts.apply(part)));
    }

    /**
     * Folds one part of the result on each of the owners, and leaves the step open.
     *
     * @param result of an owner
     */
    static void foldParts(
            Schedule schedule, Spans spans, Runs runs, Subgroup owners, @Nullable Span result) {
        Facts facts = spans.facts();
        if (facts.order() == Runs.FoldOrder.COMMUTATIVE && !facts.inter()) {
            Span input = spans.sent(runs.ranks()[owners.rank()], 0);
            Span all = requireNonNull(result);
            Span work = all.first();
            Bruck.reduceScatter(
                    schedule,
                    owners,
                    part -> List.of(input.part(part, owners.size(), facts.width())),
                    part ->
                            List.of(
                                    (part == owners.rank() ? all : work)
                                            .part(part, owners.size(), facts.width())));
            return;
        }
        Cut cut = new Cut(facts, runs, owners.size());
        if (Direct.takesTurns(facts, facts.bytes() / facts.slices() / owners.size())) {
            Direct.foldInTurns(
                    schedule,
                    runs,
                    owners,
                    cut.inputs(spans, 0),
                    List.of(cut.of(requireNonNull(result), owners.rank(), 0)));
            return;
        }
        for (int segment = 0; segment < cut.segments; segment++) {
            cut.fold(
                    schedule,
                    spans,
                    owners,
                    segment,
                    result == null ? null : cut.of(result, owners.rank(), segment));
        }
    }

    static void gatherParts(Schedule schedule, Subgroup owners, Span result, int width) {
        Bruck.allGather(schedule, owners, part -> List.of(result.part(part, owners.size(), width)));
    }

    /** Tells whether the root's node folds a part too, although it must also take in the others. */
    static boolean rootFolds(Runs runs, int nodes) {
        return runs.most() >= nodes;
    }

    /** Streams each part to the root's node while it is being folded. */
    static void reduce(Schedule schedule, Spans spans, Runs runs, int root, @Nullable Span result) {
        Subgroup all = Subgroup.all(schedule.nodes());
        Subgroup owners = rootFolds(runs, all.size()) ? all : all.without(root);
        Cut cut = new Cut(spans.facts(), runs, owners.size());
        Span whole = result != null ? result : spans.sent(schedule.nodes().ranks(all.rank())[0], 0);
        List<Runnable> onward = new ArrayList<>();
        for (int segment = 0; segment < cut.segments; segment++) {
            Span part = owners.includesSelf() ? cut.of(whole, owners.rank(), segment) : null;
            Span target = part == null || result != null ? part : schedule.scratch(part.length());
            Transfer folded = cut.fold(schedule, spans, owners, segment, target);
            if (result == null) {
                onward.add(() -> schedule.send(root, requireNonNull(target)).trail(folded));
            }
        }
        onward.forEach(Runnable::run);
        for (int segment = 0; result != null && segment < cut.segments; segment++) {
            for (int owner = 0; owner < owners.size(); owner++) {
                if (owner != owners.rank()) {
                    schedule.receive(owners.node(owner), Piece.of(cut.of(result, owner, segment)));
                }
            }
        }
        schedule.endStep();
    }

    /** A buffer's parts, one for each owner, and their segments. */
    private record Cut(Runs runs, int width, int parts, int segments) {
        Cut(Facts facts, Runs runs, int parts) {
            this(
                    runs,
                    facts.width(),
                    parts,
                    Direct.segments(facts, runs, facts.bytes() / facts.slices() / parts));
        }

        Span of(Span whole, int part, int segment) {
            return whole.part(part, parts, width).part(segment, segments, width);
        }

        Direct.Inputs inputs(Spans spans, int segment) {
            return (ranks, owner) -> List.of(of(spans.sent(ranks, 0), owner, segment));
        }

        @Nullable Transfer fold(
                Schedule schedule,
                Spans spans,
                Subgroup owners,
                int segment,
                @Nullable Span target) {
            return Direct.fold(
                    schedule,
                    runs,
                    owners,
                    inputs(spans, segment),
                    target == null ? List.of() : List.of(target),
                    spans.call().inPlace());
        }
    }
}
