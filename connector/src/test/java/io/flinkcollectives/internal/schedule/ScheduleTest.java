package io.flinkcollectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Exchange;
import io.flinkcollectives.testing.Scenario;
import java.io.IOException;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs every schedule without threads, and holds it to the oracle and to the manual's costs. */
class ScheduleTest {
    private static final Set<AlgorithmChoice> ALGORITHMS =
            EnumSet.complementOf(EnumSet.of(AlgorithmChoice.AUTO));

    @Test
    void upTo64RanksCostWhatTheManualSays() throws IOException {
        Set<String> reached = new HashSet<>();
        for (int size = 1; size <= 64; size++) {
            checkCosts(size, reached);
        }
        assertThat(CostTable.read())
                .isNotEmpty()
                .allSatisfy(row -> assertThat(reached).contains(row + " steps", row + " bytes"));
    }

    @Test
    void upTo64RanksAreRightInEveryForm() {
        for (int size = 1; size <= 64; size++) {
            checkForms(size, size <= 12 ? 12 : 1);
        }
    }

    @Tag("long")
    @Timeout(900)
    @ParameterizedTest
    @ValueSource(ints = {1000, 1024})
    void largeGroupsAreRightAndCostWhatTheManualSays(int size) throws IOException {
        checkCosts(size, new HashSet<>());
        checkForms(size, 1);
    }

    private static List<Elements> opsOf(Kind kind) {
        return kind.reduces()
                ? List.of(Elements.LONGS, Elements.MATRICES)
                : List.of(Elements.LONGS);
    }

    private static void checkCosts(int size, Set<String> reached) throws IOException {
        List<CostTable.Row> table = CostTable.read();
        Random random = new Random(size);
        for (Kind kind : EnumSet.range(Kind.BARRIER, Kind.EXCLUSIVE_SCAN)) {
            for (AlgorithmChoice algorithm : ALGORITHMS) {
                for (Elements elements : opsOf(kind)) {
                    int length = Variant.evenLength(kind, algorithm, size);
                    Variant variant =
                            new Variant(
                                    new Scenario(
                                            Exchange.random(kind, size, size, random),
                                            elements,
                                            length,
                                            false,
                                            false),
                                    algorithm);
                    List<Schedule> schedules =
                            algorithm == AlgorithmChoice.HIERARCHICAL
                                    ? List.of()
                                    : variant.dryRun(IntStream.range(0, size).toArray(), false);
                    if (!schedules.isEmpty()) {
                        CostTable.Row row =
                                table.stream()
                                        .filter(
                                                any ->
                                                        any.covers(
                                                                kind,
                                                                algorithm,
                                                                elements == Elements.MATRICES))
                                        .findFirst()
                                        .orElseThrow(
                                                () ->
                                                        new AssertionError(
                                                                "The manual lacks " + variant));
                        int n = length * elements.width();
                        checkBound(
                                row + " steps",
                                schedules,
                                ScheduleTest::steps,
                                CostTable.evaluate(row.steps(), size, n),
                                reached);
                        checkBound(
                                row + " bytes",
                                schedules,
                                ScheduleTest::elements,
                                CostTable.evaluate(row.bytes(), size, n),
                                reached);
                    }
                }
            }
        }
    }

    private static void checkBound(
            String what,
            List<Schedule> schedules,
            ToLongFunction<Schedule> cost,
            double bound,
            Set<String> reached) {
        long busiest = schedules.stream().mapToLong(cost).max().orElseThrow();
        assertThat((double) busiest)
                .as("%s on %s ranks", what, schedules.size())
                .isLessThanOrEqualTo(bound);
        if (busiest == Math.round(bound) && schedules.size() > 2) {
            reached.add(what);
        }
    }

    private static long steps(Schedule schedule) {
        return schedule.steps().stream()
                .filter(
                        step ->
                                step.stream()
                                        .anyMatch(
                                                transfer ->
                                                        transfer.action() != Transfer.Action.LOCAL))
                .count();
    }

    private static long elements(Schedule schedule) {
        return Stream.of(Transfer.Action.SEND, Transfer.Action.RECEIVE)
                .mapToLong(
                        type ->
                                schedule.steps().stream()
                                        .flatMap(List::stream)
                                        .filter(transfer -> transfer.action() == type)
                                        .mapToLong(Transfer::length)
                                        .sum())
                .max()
                .orElseThrow();
    }

    /** Draws in-place calls, varying blocks, shared hosts and two groups. */
    private static void checkForms(int size, int repeats) {
        Random random = new Random(-size);
        for (int repeat = 0; repeat < repeats; repeat++) {
            for (int firstSize :
                    size == 1 ? new int[] {1} : new int[] {size, random.nextInt(1, size)}) {
                for (Kind kind : Exchange.kinds(firstSize < size)) {
                    for (AlgorithmChoice algorithm : ALGORITHMS) {
                        for (Elements elements : opsOf(kind)) {
                            boolean cuts =
                                    algorithm == AlgorithmChoice.SCATTER_GATHER
                                            || algorithm == AlgorithmChoice.HIERARCHICAL;
                            int length =
                                    random.nextInt(cuts && kind != Kind.ALL_GATHER ? 2 * size : 3);
                            Scenario scenario =
                                    new Scenario(
                                            Exchange.random(kind, size, firstSize, random),
                                            elements,
                                            length,
                                            random.nextBoolean(),
                                            random.nextBoolean());
                            new Variant(scenario, algorithm)
                                    .dryRun(
                                            random.ints(size, 0, 1 + size / 3).toArray(),
                                            algorithm == AlgorithmChoice.HIERARCHICAL
                                                    && random.nextBoolean());
                        }
                    }
                }
            }
        }
    }

    @Test
    void theDryRunFindsADeadlockThatBuffersWouldHide() {
        Scenario scenario = Scenario.of(Kind.ALL_REDUCE, 2, Elements.LONGS, 2);
        DryRun run = new DryRun();
        for (int rank = 0; rank < 2; rank++) {
            Schedule sendFirst = new Schedule();
            sendFirst.send(1 - rank, new Span(Span.Area.SEND, 0, 2));
            sendFirst.endStep();
            sendFirst.receive(1 - rank, Piece.of(new Span(Span.Area.RECEIVE, 0, 2)));
            sendFirst.endStep();
            run.add(scenario.part(rank).check(new int[] {0, 1}), sendFirst);
        }
        assertThatThrownBy(() -> run.finish(new Random(0))).hasMessageContaining("deadlocked");
    }
}
