package io.flinkcollectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.NodeMap;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Scenario;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Random;

/** A call, and an algorithm that is forced on it. */
record Variant(Scenario scenario, AlgorithmChoice algorithm) {
    /** Makes some of a dry run's messages count as large. */
    private static final LinkCost TINY_MESSAGES = new LinkCost(4, LinkCost.ASSUMED.bytesPerMicro());

    /** Tells whether an algorithm gives each node a part of the buffer. */
    static boolean cuts(Kind kind, AlgorithmChoice algorithm) {
        return algorithm == AlgorithmChoice.SCATTER_GATHER
                || (algorithm == AlgorithmChoice.CHAIN && kind == Kind.ALL_REDUCE);
    }

    /** Returns the shortest length that an algorithm cuts into equal parts and may pipeline. */
    static int evenLength(Kind kind, AlgorithmChoice algorithm, int nodes) {
        return !cuts(kind, algorithm) ? 2 : kind.isRooted() ? Math.max(1, nodes - 1) : nodes;
    }

    /**
     * Runs all ranks' schedules without threads, and checks their results.
     *
     * @param large whether to plan as for a large buffer, with several workers and segments
     * @return the schedules, or none if the algorithm cannot run this call
     */
    @SuppressWarnings("unchecked")
    List<Schedule> dryRun(int[] hosts, boolean large, boolean reproducible) {
        List<Scenario.Part> parts = new ArrayList<>();
        List<Call<long[]>> calls = new ArrayList<>();
        List<Facts> facts = new ArrayList<>();
        for (int rank = 0; rank < hosts.length; rank++) {
            parts.add(scenario.part(rank));
            Call<?> call = parts.get(rank).check(hosts);
            // A call without data has no type of its own, and touches none.
            calls.add((Call<long[]>) snapshotted(call));
            NodeMap nodes = call.nodeMap();
            Facts known =
                    nodes.own() < 0 ? null : Facts.of(call, nodes, reproducible, LinkCost.ASSUMED);
            facts.add(large && known != null ? enlarged(known) : known);
            if (known != null
                    && algorithm != AlgorithmChoice.AUTO
                    && !Selection.canRun(algorithm, known)) {
                assertThat(facts.subList(0, rank))
                        .as("all ranks of %s choose alike", this)
                        .allMatch(Objects::isNull);
                return List.of();
            }
        }
        List<Schedule> schedules = new ArrayList<>();
        DryRun run = new DryRun(calls);
        try {
            for (int rank = 0; rank < hosts.length; rank++) {
                Facts known = facts.get(rank);
                if (known != null) {
                    schedules.add(
                            Planner.plan(
                                    run.nodeCall(rank), known, Selection.choose(known, algorithm)));
                    run.add(rank, schedules.get(schedules.size() - 1));
                }
            }
            run.finish(new Random(hosts.length));
            parts.forEach(Scenario.Part::verify);
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    this + " on " + Arrays.toString(hosts) + ": " + e.getMessage(), e);
        }
        return schedules;
    }

    private static Facts enlarged(Facts facts) {
        boolean sized = facts.bytes() > 0;
        return new Facts(
                facts.kind(),
                facts.nodes(),
                facts.root(),
                sized ? 1 << 20 : facts.bytes(),
                facts.width(),
                facts.order(),
                true,
                TINY_MESSAGES,
                sized ? facts.cost().workers(facts.nodes()) : 1);
    }

    private static <A> Call<A> snapshotted(Call<A> call) {
        return call.needsSnapshotBetweenNodes()
                ? call.withSnapshot(new Tiles<>(call.type()))
                : call;
    }
}
