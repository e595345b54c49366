package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.Peers;
import java.util.List;
import java.util.stream.IntStream;

/** Turns a call and an algorithm that can run it into this rank's schedule. */
public final class Planner {
    private final Schedule schedule = new Schedule();
    private final Call<?> call;
    private final Facts facts;
    private final Groups groups;
    private final Span input;
    private final Span result;

    private Planner(Call<?> call, Facts facts) {
        this.call = call;
        this.facts = facts;
        this.groups = call.groups();
        this.input = span(call.send(), call.send().offset(), call.send().length());
        this.result = span(call.receive(), call.receive().offset(), call.receive().length());
    }

    public static Schedule plan(Call<?> call, Facts facts, AlgorithmChoice algorithm) {
        Planner planner = new Planner(call, facts);
        switch (algorithm) {
            case DIRECT -> planner.direct();
            case BINOMIAL_TREE -> planner.binomialTree();
            case BRUCK -> planner.bruck();
            case RECURSIVE_DOUBLING -> planner.recursiveDoubling();
            case SCATTER_GATHER -> planner.scatterGather();
            case CHAIN -> planner.chain();
            case HIERARCHICAL -> planner.hierarchical();
            case AUTO -> throw new AssertionError();
        }
        return planner.schedule;
    }

    private Span span(Layout<?> layout, int at, int length) {
        return new Span(
                layout.array() == call.receive().array() ? Span.Area.RECEIVE : Span.Area.SEND,
                at,
                length);
    }

    private Span sent(int slot) {
        return span(call.send(), call.send().at(slot), call.send().count(slot));
    }

    private Span received(int slot) {
        return span(call.receive(), call.receive().at(slot), call.receive().count(slot));
    }

    private Subgroup ranks() {
        return new Subgroup(groups.own(), groups.self());
    }

    private Subgroup bothGroups() {
        return groups.isInter()
                ? new Subgroup(IntStream.range(0, groups.total()).toArray(), groups.self())
                : ranks();
    }

    private Span broadcastData() {
        return call.root() == groups.self() ? input : result;
    }

    private void direct() {
        if (call.op() != null) {
            Direct.fold(schedule, groups.self(), call.peers(), this::sent, result);
        } else {
            Peers peers = call.kind() == Kind.BARRIER ? bothGroups().allToAll() : call.peers();
            Direct.move(schedule, groups, peers, this::sent, this::received);
        }
    }

    private void binomialTree() {
        int root = call.root();
        if (call.kind() == Kind.ALL_REDUCE) {
            TwoGroups.allReduce(schedule, groups, input, result);
        } else if (groups.isInter() && call.kind() == Kind.BROADCAST) {
            TwoGroups.broadcast(schedule, groups, root, broadcastData());
        } else if (groups.isInter()) {
            TwoGroups.reduce(schedule, groups, root, input, result);
        } else if (call.kind() == Kind.BROADCAST) {
            BinomialTree.broadcast(schedule, ranks(), root, List.of(broadcastData()));
        } else {
            BinomialTree.reduce(
                    schedule, ranks(), root, input, root == groups.self() ? result : null);
        }
    }

    private void bruck() {
        int rank = groups.rank();
        switch (call.kind()) {
            case BARRIER -> Bruck.allGather(schedule, bothGroups(), any -> List.of());
            case ALL_TO_ALL -> Bruck.allToAll(schedule, ranks(), this::sent, this::received);
            case ALL_REDUCE -> Bruck.allReduce(schedule, ranks(), input, result);
            case REDUCE_SCATTER ->
                    Bruck.reduceScatter(
                            schedule,
                            ranks(),
                            this::sent,
                            block ->
                                    block == rank
                                            ? result
                                            : schedule.scratch(call.send().count(block)));
            default -> {
                if (groups.isInter()) {
                    TwoGroups.allGather(schedule, groups, input, this::received);
                } else {
                    schedule.copy(input, received(rank));
                    Bruck.allGather(
                            schedule,
                            ranks(),
                            block -> List.of(block == rank ? input : received(block)));
                }
            }
        }
    }

    private void recursiveDoubling() {
        switch (call.kind()) {
            case SCAN -> RecursiveDoubling.scan(schedule, ranks(), input, result);
            case EXCLUSIVE_SCAN ->
                    RecursiveDoubling.exclusiveScan(schedule, ranks(), input, result);
            default -> RecursiveDoubling.allReduce(schedule, ranks(), input, result);
        }
    }

    private void scatterGather() {
        switch (call.kind()) {
            case BROADCAST ->
                    ScatterGather.broadcast(
                            schedule, groups, ranks(), call.root(), broadcastData());
            case REDUCE -> ScatterGather.reduce(schedule, ranks(), facts, call, input, result);
            default -> ScatterGather.allReduce(schedule, ranks(), facts, input, result);
        }
    }

    private void chain() {
        if (call.kind() == Kind.SCAN) {
            Chain.scan(schedule, ranks(), input, result);
        } else {
            Chain.exclusiveScan(schedule, ranks(), input, result);
        }
    }

    private void hierarchical() {
        Hierarchy hierarchy = new Hierarchy(schedule, groups, facts);
        switch (call.kind()) {
            case BROADCAST -> hierarchy.broadcast(call.root(), broadcastData());
            case ALL_GATHER -> hierarchy.allGather(input, this::received);
            default -> hierarchy.allReduce(input, result);
        }
    }
}
