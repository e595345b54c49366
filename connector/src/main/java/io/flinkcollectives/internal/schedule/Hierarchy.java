package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.spi.Peers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;

/** Works within each JVM first, so that data crosses between JVMs as if each had one rank. */
final class Hierarchy {
    private final Schedule schedule;
    private final Groups groups;
    private final Facts facts;
    private final List<int[]> nodes;
    private final Subgroup local;

    Hierarchy(Schedule schedule, Groups groups, Facts facts) {
        this.schedule = schedule;
        this.groups = groups;
        this.facts = facts;
        // An ordered op may only fold consecutive ranks, so each run of them counts as a node.
        Map<Integer, List<Integer>> byNode = new LinkedHashMap<>();
        List<Integer> mine = List.of();
        for (int index = 0, run = 0; index < groups.total(); index++) {
            run += index > 0 && groups.node(index) != groups.node(index - 1) ? 1 : 0;
            List<Integer> node =
                    byNode.computeIfAbsent(
                            facts.mayReorder() ? groups.node(index) : run,
                            key -> new ArrayList<>());
            node.add(index);
            mine = index == groups.self() ? node : mine;
        }
        this.nodes = byNode.values().stream().map(Hierarchy::toArray).toList();
        this.local = new Subgroup(toArray(mine), groups.self());
    }

    private static int[] toArray(List<Integer> indexes) {
        return indexes.stream().mapToInt(Integer::intValue).toArray();
    }

    private Subgroup acrossNodes(ToIntFunction<int[]> pick) {
        return new Subgroup(nodes.stream().mapToInt(pick).toArray(), groups.self());
    }

    /** The first ranks of each node own one slice each, and all-reduce it with the other nodes'. */
    void allReduce(Span input, Span result) {
        boolean sliced = Selection.allReduce(nodes.size(), facts) == AlgorithmChoice.SCATTER_GATHER;
        int slices =
                facts.bytes() <= Selection.MESSAGE
                        ? 1
                        : nodes.stream().mapToInt(node -> node.length).min().orElseThrow();
        int[] owners = Arrays.copyOf(local.indexes(), slices);
        boolean owns = local.rank() < slices;
        int[] served = owns ? local.indexes() : new int[0];
        IntFunction<Span> results = slice -> result.part(slice, slices, facts.width());
        Span owned = results.apply(owns ? local.rank() : 0);
        Direct.fold(
                schedule,
                groups.self(),
                Peers.between(owners, served, local.rank()),
                slice -> input.part(slice, slices, facts.width()),
                owned);
        if (owns && sliced) {
            ScatterGather.allReduce(
                    schedule, acrossNodes(node -> node[local.rank()]), facts, owned, owned);
        } else if (owns) {
            RecursiveDoubling.allReduce(
                    schedule, acrossNodes(node -> node[local.rank()]), owned, owned);
        }
        Direct.move(schedule, groups, Peers.between(served, owners, 0), slot -> owned, results);
    }

    void broadcast(int root, Span data) {
        ToIntFunction<int[]> leader =
                node -> groups.node(node[0]) == groups.node(root) ? root : node[0];
        int localLeader = leader.applyAsInt(local.indexes());
        if (localLeader == groups.self()) {
            Subgroup leaders = acrossNodes(leader);
            int rootNode = new Subgroup(leaders.indexes(), root).rank();
            if (Selection.splitsBroadcast(nodes.size(), facts.bytes())) {
                ScatterGather.broadcast(schedule, groups, leaders, rootNode, data);
            } else {
                BinomialTree.broadcast(schedule, leaders, rootNode, List.of(data));
            }
        }
        BinomialTree.broadcast(
                schedule, local, new Subgroup(local.indexes(), localLeader).rank(), List.of(data));
    }

    void allGather(Span input, IntFunction<Span> blocks) {
        boolean leads = local.rank() == 0;
        Peers toLeader =
                Peers.between(new int[] {local.index(0)}, leads ? local.indexes() : new int[0], 0);
        Direct.move(
                schedule, groups, toLeader, slot -> input, slot -> blocks.apply(local.index(slot)));
        if (leads) {
            Bruck.allGather(
                    schedule,
                    acrossNodes(node -> node[0]),
                    node -> Arrays.stream(nodes.get(node)).mapToObj(blocks).toList());
        }
        BinomialTree.broadcast(
                schedule, local, 0, IntStream.range(0, groups.total()).mapToObj(blocks).toList());
    }
}
