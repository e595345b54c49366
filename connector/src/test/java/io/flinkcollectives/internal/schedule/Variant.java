package io.flinkcollectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Scenario;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** A call, and an algorithm that is forced on it. */
record Variant(Scenario scenario, AlgorithmChoice algorithm) {
    /** Returns the shortest length that an algorithm cuts into equal parts and may pipeline. */
    static int evenLength(Kind kind, AlgorithmChoice algorithm, int size) {
        return algorithm != AlgorithmChoice.SCATTER_GATHER
                ? 2
                : kind == Kind.BROADCAST ? Math.max(1, size - 1) : size;
    }

    /**
     * Runs all ranks' schedules without threads, and checks their results.
     *
     * @param large whether to plan as for a large buffer
     * @return the schedules, or none if the algorithm cannot run this call
     */
    List<Schedule> dryRun(int[] hosts, boolean large) {
        List<Scenario.Part> parts = new ArrayList<>();
        List<Schedule> schedules = new ArrayList<>();
        DryRun run = new DryRun();
        for (int rank = 0; rank < hosts.length; rank++) {
            parts.add(scenario.part(rank));
            Call<?> call = snapshotted(parts.get(rank).check(hosts));
            Facts facts = Facts.of(call, false);
            if (!Selection.canRun(algorithm, facts)) {
                assertThat(rank).as("all ranks of %s choose alike", this).isZero();
                return List.of();
            }
            schedules.add(Planner.plan(call, large ? enlarged(facts) : facts, algorithm));
            run.add(call, schedules.get(rank));
        }
        try {
            run.finish(new Random(hosts.length));
            parts.forEach(Scenario.Part::verify);
        } catch (AssertionError e) {
            throw new AssertionError(this + ": " + e.getMessage(), e);
        }
        return schedules;
    }

    private static Facts enlarged(Facts facts) {
        return new Facts(
                facts.kind(),
                facts.size(),
                facts.nodes(),
                facts.inter(),
                1L << 30,
                facts.width(),
                facts.mayReorder(),
                facts.mayRegroup());
    }

    private static <A> Call<A> snapshotted(Call<A> call) {
        return call.needsSnapshot() ? call.withSnapshot(new Tiles<>(call.type())) : call;
    }
}
