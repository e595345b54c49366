package io.flinkcollectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Exchange;
import io.flinkcollectives.testing.Placements;
import io.flinkcollectives.testing.Scenario;
import java.io.IOException;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs every schedule without threads, and holds it to the oracle and to the manual's costs. */
class ScheduleTest {
    private static final Set<AlgorithmChoice> ALGORITHMS =
            EnumSet.complementOf(EnumSet.of(AlgorithmChoice.AUTO, AlgorithmChoice.HIERARCHICAL));

    @Test
    void upTo64RanksCostWhatTheManualSays() throws IOException {
        Set<String> reached = new HashSet<>();
        for (int size = 2; size <= 64; size++) {
            checkCosts(size, reached);
        }
        assertThat(CostTable.read())
                .isNotEmpty()
                .allSatisfy(row -> assertThat(reached).contains(row + " steps", row + " bytes"));
    }

    @Test
    void upTo64RanksAreRightInEveryForm() {
        for (int size = 1; size <= 64; size += size < 20 ? 1 : 4) {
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
                            variant.dryRun(IntStream.range(0, size).toArray(), false, false);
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

    /** Draws in-place calls, varying blocks, two groups and every kind of placement. */
    private static void checkForms(int size, int repeats) {
        Random random = new Random(-size);
        for (int repeat = 0; repeat < repeats; repeat++) {
            for (int firstSize :
                    size == 1 ? new int[] {1} : new int[] {size, random.nextInt(1, size)}) {
                for (Kind kind : Exchange.kinds(firstSize < size)) {
                    for (AlgorithmChoice algorithm : ALGORITHMS) {
                        for (Elements elements : opsOf(kind)) {
                            int length =
                                    random.nextInt(
                                            Variant.cuts(kind, algorithm)
                                                    ? 2 * size
                                                    : size <= 12 ? 9 : 3);
                            Scenario scenario =
                                    new Scenario(
                                            Exchange.random(kind, size, firstSize, random),
                                            elements,
                                            length,
                                            random.nextBoolean(),
                                            random.nextBoolean());
                            new Variant(scenario, algorithm)
                                    .dryRun(
                                            Placements.random(size, random),
                                            random.nextBoolean(),
                                            random.nextInt(4) == 0);
                        }
                    }
                }
            }
        }
    }

    @Test
    void orderedFoldsAreRightOnEveryPlacementOnTwoNodes() {
        Random random = new Random(2);
        for (int size = 3; size <= 8; size++) {
            for (int bits = 2; bits < 1 << size; bits += 2) {
                int placement = bits;
                int[] hosts = IntStream.range(0, size).map(rank -> placement >> rank & 1).toArray();
                for (Kind kind : List.of(Kind.REDUCE, Kind.ALL_REDUCE, Kind.REDUCE_SCATTER)) {
                    Scenario scenario =
                            new Scenario(
                                    Exchange.random(kind, size, size, random),
                                    Elements.MATRICES,
                                    random.nextInt(20),
                                    random.nextBoolean(),
                                    random.nextBoolean());
                    new Variant(scenario, AlgorithmChoice.AUTO).dryRun(hosts, true, false);
                }
            }
        }
    }

    /** What the busiest node sends or receives is the least that its placement allows. */
    @ParameterizedTest
    @CsvSource({
        "00112233, BROADCAST, LONGS, 1",
        "01230123, BROADCAST, LONGS, 1",
        "00112233, REDUCE, LONGS, 1",
        "00112233, REDUCE, MATRICES, 1",
        "01230123, ALL_REDUCE, LONGS, 1.5",
        "00112233, ALL_REDUCE, MATRICES, 1.5",
        "01230123, ALL_REDUCE, MATRICES, 2.25",
        "01011010, REDUCE, MATRICES, 1.5",
        "0101, REDUCE, MATRICES, 1",
        "01011010, ALL_REDUCE, MATRICES, 2",
        "01011010, REDUCE_SCATTER, MATRICES, 14",
        "0111111, ALL_REDUCE, LONGS, 1",
        "01230123, ALL_GATHER, LONGS, 6",
        "0111, ALL_GATHER, LONGS, 3",
        "01011010, ALL_TO_ALL, LONGS, 16",
        "01230123, REDUCE_SCATTER, LONGS, 6",
        "01230123, GATHER, LONGS, 6",
        "01230123, SCATTER, LONGS, 6",
        "000111222, SCAN, MATRICES, 1",
        "01011010, SCAN, MATRICES, 3",
        "01011010, EXCLUSIVE_SCAN, LONGS, 3"
    })
    void largeCallsCrossBetweenNodesNoMoreThanTheyMust(
            String placement, Kind kind, Elements elements, double buffers) {
        int[] hosts = Placements.parse(placement);
        int length = 96;
        List<Schedule> schedules =
                new Variant(Scenario.of(kind, hosts.length, elements, length), AlgorithmChoice.AUTO)
                        .dryRun(hosts, true, false);
        Map<List<Object>, Long> traffic = new HashMap<>();
        for (int rank = 0; rank < hosts.length; rank++) {
            for (List<Transfer> step : schedules.get(rank).steps()) {
                for (Transfer transfer : step) {
                    if (transfer.action() != Transfer.Action.LOCAL) {
                        traffic.merge(
                                List.of(hosts[rank], transfer.action()),
                                transfer.length(),
                                Long::sum);
                    }
                }
            }
        }
        assertThat(Collections.max(traffic.values()))
                .isEqualTo(Math.round(buffers * length * elements.width()));
    }

    @Test
    @SuppressWarnings("unchecked")
    void theDryRunFindsADeadlockThatBuffersWouldHide() {
        Scenario scenario = Scenario.of(Kind.ALL_REDUCE, 2, Elements.LONGS, 2);
        List<Call<long[]>> calls =
                IntStream.range(0, 2)
                        .mapToObj(
                                rank -> (Call<long[]>) scenario.part(rank).check(new int[] {0, 1}))
                        .toList();
        DryRun run = new DryRun(calls);
        for (int rank = 0; rank < 2; rank++) {
            Schedule sendFirst = new Schedule(calls.get(rank).nodeMap(), false);
            Span data = sendFirst.scratch(2);
            sendFirst.send(1 - rank, data);
            sendFirst.endStep();
            sendFirst.receive(1 - rank, Piece.of(data));
            sendFirst.endStep();
            run.add(rank, sendFirst);
        }
        assertThatThrownBy(() -> run.finish(new Random(0))).hasMessageContaining("deadlocked");
    }
}
