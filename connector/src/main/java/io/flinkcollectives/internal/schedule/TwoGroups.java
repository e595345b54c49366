package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.internal.call.Groups;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** The inter-communicator forms, composed of local collectives and one hop between the groups. */
final class TwoGroups {
    private TwoGroups() {}

    /** Each block crosses once, to one rank of the other group, which then gathers locally. */
    static void allGather(Schedule schedule, Groups groups, Span input, IntFunction<Span> blocks) {
        Subgroup own = new Subgroup(groups.own(), groups.self());
        int[] remote = groups.remote();
        IntFunction<IntStream> takenBy =
                rank ->
                        IntStream.iterate(
                                rank, slot -> slot < remote.length, slot -> slot + own.size());
        schedule.send(remote[own.rank() % remote.length], input);
        takenBy.apply(own.rank())
                .forEach(slot -> schedule.receive(remote[slot], Piece.of(blocks.apply(slot))));
        schedule.endStep();
        Bruck.allGather(schedule, own, rank -> takenBy.apply(rank).mapToObj(blocks).toList());
    }

    static void broadcast(Schedule schedule, Groups groups, int root, Span data) {
        Subgroup own = new Subgroup(groups.own(), groups.self());
        if (root == groups.self()) {
            schedule.send(groups.remote()[0], data);
        } else if (root >= 0) {
            if (own.rank() == 0) {
                schedule.receive(root, Piece.of(data));
                schedule.endStep();
            }
            BinomialTree.broadcast(schedule, own, 0, List.of(data));
        }
        schedule.endStep();
    }

    static void reduce(Schedule schedule, Groups groups, int root, Span input, Span result) {
        if (root == groups.self()) {
            schedule.receive(groups.remote()[0], Piece.of(result));
        } else if (root >= 0) {
            reduceAndSend(schedule, new Subgroup(groups.own(), groups.self()), input, root);
        }
        schedule.endStep();
    }

    /** The leaders send and receive in one step, so neither waits for the other to go first. */
    static void allReduce(Schedule schedule, Groups groups, Span input, Span result) {
        Subgroup own = new Subgroup(groups.own(), groups.self());
        reduceAndSend(schedule, own, input, groups.remote()[0]);
        if (own.rank() == 0) {
            schedule.receive(groups.remote()[0], Piece.of(result));
        }
        schedule.endStep();
        BinomialTree.broadcast(schedule, own, 0, List.of(result));
    }

    private static void reduceAndSend(Schedule schedule, Subgroup own, Span input, int to) {
        Span total =
                own.rank() > 0 ? null : own.size() == 1 ? input : schedule.scratch(input.length());
        BinomialTree.reduce(schedule, own, 0, input, total);
        if (total != null) {
            schedule.send(to, total);
        }
    }
}
