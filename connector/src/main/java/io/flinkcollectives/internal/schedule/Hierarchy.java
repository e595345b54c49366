package io.flinkcollectives.internal.schedule;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Team;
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
    private final Team team;
    private final Facts facts;
    private final List<int[]> hosts;
    private final Ranks local;

    Hierarchy(Schedule schedule, Team team, Facts facts) {
        this.schedule = schedule;
        this.team = team;
        this.facts = facts;
        // An ordered op may only fold consecutive ranks, so each run of them counts as a host.
        Map<Integer, List<Integer>> byHost = new LinkedHashMap<>();
        List<Integer> mine = List.of();
        for (int index = 0, run = 0; index < team.total(); index++) {
            run += index > 0 && team.host(index) != team.host(index - 1) ? 1 : 0;
            List<Integer> host =
                    byHost.computeIfAbsent(
                            facts.mayReorder() ? team.host(index) : run, key -> new ArrayList<>());
            host.add(index);
            mine = index == team.self() ? host : mine;
        }
        this.hosts = byHost.values().stream().map(Hierarchy::toArray).toList();
        this.local = new Ranks(toArray(mine), team.self());
    }

    private static int[] toArray(List<Integer> indexes) {
        return indexes.stream().mapToInt(Integer::intValue).toArray();
    }

    private Ranks acrossHosts(ToIntFunction<int[]> pick) {
        return new Ranks(hosts.stream().mapToInt(pick).toArray(), team.self());
    }

    /** The first ranks of each host own one slice each, and all-reduce it with the other hosts'. */
    void allReduce(Span input, Span result) {
        boolean sliced = Selection.allReduce(hosts.size(), facts) == AlgorithmChoice.SCATTER_GATHER;
        int slices =
                facts.bytes() <= Selection.MESSAGE
                        ? 1
                        : hosts.stream().mapToInt(host -> host.length).min().orElseThrow();
        int[] owners = Arrays.copyOf(local.indexes(), slices);
        boolean owns = local.rank() < slices;
        int[] served = owns ? local.indexes() : new int[0];
        IntFunction<Span> results = slice -> result.part(slice, slices, facts.width());
        Span owned = results.apply(owns ? local.rank() : 0);
        Direct.fold(
                schedule,
                team.self(),
                Peers.between(owners, served, local.rank()),
                slice -> input.part(slice, slices, facts.width()),
                owned);
        if (owns && sliced) {
            ScatterGather.allReduce(
                    schedule, acrossHosts(host -> host[local.rank()]), facts, owned, owned);
        } else if (owns) {
            RecursiveDoubling.allReduce(
                    schedule, acrossHosts(host -> host[local.rank()]), owned, owned);
        }
        Direct.move(schedule, team, Peers.between(served, owners, 0), slot -> owned, results);
    }

    void broadcast(int root, Span data) {
        ToIntFunction<int[]> leader =
                host -> team.host(host[0]) == team.host(root) ? root : host[0];
        int localLeader = leader.applyAsInt(local.indexes());
        if (localLeader == team.self()) {
            Ranks leaders = acrossHosts(leader);
            int rootHost = new Ranks(leaders.indexes(), root).rank();
            if (Selection.splitsBroadcast(hosts.size(), facts.bytes())) {
                ScatterGather.broadcast(schedule, team, leaders, rootHost, data);
            } else {
                BinomialTree.broadcast(schedule, leaders, rootHost, List.of(data));
            }
        }
        BinomialTree.broadcast(
                schedule, local, new Ranks(local.indexes(), localLeader).rank(), List.of(data));
    }

    void allGather(Span input, IntFunction<Span> blocks) {
        boolean leads = local.rank() == 0;
        Peers toLeader =
                Peers.between(new int[] {local.index(0)}, leads ? local.indexes() : new int[0], 0);
        Direct.move(
                schedule, team, toLeader, slot -> input, slot -> blocks.apply(local.index(slot)));
        if (leads) {
            Bruck.allGather(
                    schedule,
                    acrossHosts(host -> host[0]),
                    host -> Arrays.stream(hosts.get(host)).mapToObj(blocks).toList());
        }
        BinomialTree.broadcast(
                schedule, local, 0, IntStream.range(0, team.total()).mapToObj(blocks).toList());
    }
}
