package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** Counts what each Intake has taken and each rank holds. Ranks are counted over both groups. */
final class RecordCounts {
    private final List<RoundRule> rules;
    private final Map<IntakeId, IntakeProgress> intakes =
            new TreeMap<>(
                    Comparator.comparingInt(IntakeId::side).thenComparingInt(IntakeId::index));
    private final boolean[] sideEnded;
    private final int[] intakeCounts = new int[2];
    private final int[] sizes = new int[2];

    /** The units that each rank has been given and that no cued round takes. */
    private long[] pending = {};

    RecordCounts(List<RoundRule> rules) {
        this.rules = rules;
        this.sideEnded = new boolean[] {false, rules.size() < 2};
    }

    void form(int firstSize, int size) {
        sizes[0] = firstSize;
        sizes[1] = size - firstSize;
        pending = new long[size];
    }

    void restore(int rank, long rounds, long openRecords) {
        RoundRule rule = ruleOf(rank);
        pending[rank] +=
                rule.type() == RoundRule.Type.COUNT
                        ? rounds * rule.count() + openRecords
                        : rule.type() == RoundRule.Type.UNTIL ? rounds : 0;
    }

    IntakeProgress of(IntakeId origin) {
        if (!origin.isSideInput()) {
            intakeCounts[origin.side()] = origin.parallelism();
        }
        return intakes.computeIfAbsent(origin, IntakeProgress::new);
    }

    Collection<IntakeProgress> intakes() {
        return intakes.values();
    }

    int size() {
        return pending.length;
    }

    int rankOf(IntakeProgress intake) {
        return intake.origin.group() * sizes[0] + intake.origin.rank(sizes[intake.origin.group()]);
    }

    RoundRule ruleOf(int rank) {
        return rules.get(rank < sizes[0] ? 0 : 1);
    }

    String nameOf(int rank) {
        return rules.size() == 1
                ? "rank " + rank
                : rank < sizes[0]
                        ? "rank " + rank + " of the first group"
                        : "rank " + (rank - sizes[0]) + " of the second group";
    }

    void end(int side) {
        sideEnded[side] = true;
        // An Intake ends only after its records are admitted, so what is left holds none.
        intakes.values().stream()
                .filter(intake -> intake.origin.side() == side)
                .forEach(intake -> intake.clear(checkpoint -> true));
    }

    /** Admits all that is clear. */
    List<Cue.Admission> admit() {
        List<Cue.Admission> admissions = new ArrayList<>();
        int[] ended = new int[2];
        for (IntakeProgress intake : intakes.values()) {
            if (intake.clearRecords > intake.admittedRecords) {
                admissions.add(
                        new Cue.Admission(
                                intake.origin, intake.clearRecords - intake.admittedRecords));
                intake.admittedRecords = intake.clearRecords;
                intake.admittedUnits = intake.clearUnits;
            }
            if (pending.length > 0) {
                pending[rankOf(intake)] += intake.admittedUnits - intake.creditedUnits;
                intake.creditedUnits = intake.admittedUnits;
            }
            int side = intake.origin.side();
            if (intake.endsMainInput()) {
                sideEnded[side] |= ++ended[side] == intakeCounts[side];
            }
        }
        return admissions;
    }

    boolean hasEnded() {
        return sideEnded[0] && sideEnded[1];
    }

    /** Tells for each rank whether more records may come. */
    boolean[] live() {
        int[] endedIntakes = new int[size()];
        intakes.values()
                .forEach(intake -> endedIntakes[rankOf(intake)] += intake.endsMainInput() ? 1 : 0);
        boolean[] live = new boolean[size()];
        for (int rank = 0; rank < live.length; rank++) {
            int side = rank < sizes[0] ? 0 : 1;
            live[rank] =
                    !sideEnded[side]
                            && (intakeCounts[side] == 0
                                    || endedIntakes[rank]
                                            < IntakeId.countFeeding(
                                                    rank - side * sizes[0],
                                                    sizes[side],
                                                    intakeCounts[side]));
        }
        return live;
    }

    /** Returns how many full rounds can run. Call it right after {@link #admit}. */
    long readyRounds() {
        boolean[] live = live();
        long least = Long.MAX_VALUE;
        long most = 0;
        for (int rank = 0; rank < live.length; rank++) {
            long rounds = pending[rank] / ruleOf(rank).count();
            least = live[rank] ? Math.min(least, rounds) : least;
            most = Math.max(most, rounds);
        }
        return Math.min(least, most);
    }

    /** Returns how many rounds, short ones too, would take all that is pending. */
    long roundsToEmpty() {
        return IntStream.range(0, size())
                .mapToLong(rank -> -Math.floorDiv(-pending[rank], ruleOf(rank).count()))
                .max()
                .orElse(0);
    }

    void consume(long rounds) {
        Arrays.setAll(pending, rank -> Math.max(0, pending[rank] - rounds * ruleOf(rank).count()));
    }

    /** Returns each rank's units that no cued round takes, admitted or not. */
    long[] backlog() {
        long[] backlog = pending.clone();
        intakes.values()
                .forEach(
                        intake ->
                                backlog[rankOf(intake)] += intake.liveUnits - intake.creditedUnits);
        return backlog;
    }
}
