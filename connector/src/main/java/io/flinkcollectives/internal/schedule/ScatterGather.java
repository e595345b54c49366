package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.spi.Peers;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** Gives each rank one part of a large buffer, so that no rank sends more than twice its size. */
final class ScatterGather {
    private ScatterGather() {}

    /** Scatters over the ranks other than the root, which then gather among themselves. */
    static void broadcast(Schedule schedule, Groups groups, Subgroup ranks, int root, Span data) {
        int[] others =
                IntStream.range(0, ranks.size())
                        .filter(rank -> rank != root)
                        .map(ranks::index)
                        .toArray();
        IntFunction<Span> parts = part -> data.part(part, others.length, 1);
        if (ranks.rank() == root) {
            Direct.move(schedule, groups, Peers.between(others, new int[0], 0), parts, parts);
            return;
        }
        Subgroup receivers = new Subgroup(others, ranks.self());
        schedule.receive(ranks.index(root), Piece.of(parts.apply(receivers.rank())));
        schedule.endStep();
        Bruck.allGather(schedule, receivers, rank -> List.of(parts.apply(rank)));
    }

    static void allReduce(Schedule schedule, Subgroup ranks, Facts facts, Span input, Span result) {
        IntFunction<Span> parts = part -> result.part(part, ranks.size(), facts.width());
        reduceScatter(schedule, ranks, facts, input, parts);
        Bruck.allGather(schedule, ranks, rank -> List.of(parts.apply(rank)));
    }

    static void reduce(
            Schedule schedule, Subgroup ranks, Facts facts, Call<?> call, Span input, Span result) {
        Span work = call.root() == ranks.self() ? result : schedule.scratch(input.length());
        IntFunction<Span> parts = part -> work.part(part, ranks.size(), facts.width());
        reduceScatter(schedule, ranks, facts, input, parts);
        Direct.move(
                schedule, call.groups(), call.peers(), slot -> parts.apply(ranks.rank()), parts);
    }

    private static void reduceScatter(
            Schedule schedule, Subgroup ranks, Facts facts, Span input, IntFunction<Span> work) {
        IntFunction<Span> inputs = part -> input.part(part, ranks.size(), facts.width());
        if (facts.mayReorder()) {
            Bruck.reduceScatter(schedule, ranks, inputs, work);
        } else {
            Direct.fold(schedule, ranks.self(), ranks.allToAll(), inputs, work.apply(ranks.rank()));
        }
    }
}
