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
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Counts what each Intake has taken and each rank holds. Ranks are counted over both groups. */
final class RecordCounts {
    private final List<RoundRule> rules;
    private final Map<IntakeId, IntakeProgress> accounts =
            new TreeMap<>(
                    Comparator.comparingInt(IntakeId::side).thenComparingInt(IntakeId::index));
    private final boolean[] sideEnded;
    private final int[] intakeCounts = new int[2];
    private final int[] sizes = new int[2];

    /** The units that each rank has been given and that no cued round takes. */
    private long[] pending = {};

    RecordCounts(List<RoundRule> rules, Set<Integer> endedSides) {
        this.rules = rules;
        this.sideEnded =
                new boolean[] {endedSides.contains(0), rules.size() < 2 || endedSides.contains(1)};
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

    IntakeProgress account(IntakeId origin) {
        intakeCounts[origin.side()] = origin.parallelism();
        return accounts.computeIfAbsent(origin, IntakeProgress::new);
    }

    Collection<IntakeProgress> accounts() {
        return accounts.values();
    }

    int size() {
        return pending.length;
    }

    int rankOf(IntakeProgress account) {
        return account.origin.side() * sizes[0] + account.origin.rank(sizes[account.origin.side()]);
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

    void endAll() {
        Arrays.fill(sideEnded, true);
    }

    /** Admits all that is clear. */
    List<Cue.Admission> admit() {
        List<Cue.Admission> admissions = new ArrayList<>();
        int[] ended = new int[2];
        for (IntakeProgress account : accounts.values()) {
            if (account.clearRecords > account.admittedRecords) {
                admissions.add(
                        new Cue.Admission(
                                account.origin, account.clearRecords - account.admittedRecords));
                account.admittedRecords = account.clearRecords;
                account.admittedUnits = account.clearUnits;
            }
            if (pending.length > 0) {
                pending[rankOf(account)] += account.admittedUnits - account.creditedUnits;
                account.creditedUnits = account.admittedUnits;
            }
            int side = account.origin.side();
            sideEnded[side] |= account.ended && ++ended[side] == intakeCounts[side];
        }
        return admissions;
    }

    boolean hasEnded() {
        return sideEnded[0] && sideEnded[1];
    }

    Set<Integer> endedSides() {
        return IntStream.range(0, rules.size())
                .filter(side -> sideEnded[side])
                .boxed()
                .collect(Collectors.toSet());
    }

    /** Tells for each rank whether more records may come. */
    boolean[] live() {
        int[] endedIntakes = new int[size()];
        accounts.values()
                .forEach(account -> endedIntakes[rankOf(account)] += account.ended ? 1 : 0);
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
        accounts.values()
                .forEach(
                        account ->
                                backlog[rankOf(account)] +=
                                        account.liveUnits - account.creditedUnits);
        return backlog;
    }
}
