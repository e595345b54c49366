package io.flinkcollectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Placements;
import io.flinkcollectives.testing.Scenario;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SelectionTest {
    private static final List<NetworkModel.Cell> CELLS =
            IntStream.of(2, 3, 4, 5, 16, 50)
                    .boxed()
                    .flatMap(
                            ranks ->
                                    NetworkModel.cells(
                                            Placements.consecutive(ranks, 1), NetworkModel.LOOPBACK)
                                            .stream())
                    .toList();

    @Test
    void theChoiceIsCloseToTheModelsBest() {
        assertThat(CELLS).filteredOn(cell -> cell.regret() > 1.15).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "00001111",
                "01011010",
                "00112233",
                "01230123",
                "000111222",
                "012012012",
                "0000012",
                "0102010",
                "001122334455"
            })
    void soItIsWithSeveralRanksOnANodeAndOnOtherNetworks(String placement) {
        for (Timeline.Network network :
                List.of(
                        NetworkModel.LOOPBACK,
                        new Timeline.Network(20, 0.05),
                        new Timeline.Network(250, 1.25))) {
            assertThat(NetworkModel.cells(Placements.parse(placement), network))
                    // The estimates count each step's busiest node, as if all waited for it.
                    .filteredOn(
                            cell ->
                                    cell.micros().get(cell.chosen())
                                            > 1.35 * Collections.min(cell.micros().values())
                                                    + 2 * network.latencyMicros())
                    .isEmpty();
        }
    }

    @Test
    void everyAlgorithmBeatsAllOthersSomewhere() {
        Set<String> winners =
                CELLS.stream()
                        .filter(
                                cell ->
                                        cell.micros().values().stream()
                                                        .filter(
                                                                time ->
                                                                        time
                                                                                < 1.1
                                                                                        * cell.micros()
                                                                                                .get(
                                                                                                        cell
                                                                                                                .chosen()))
                                                        .count()
                                                == 1)
                        .map(cell -> cell.kind() + " " + cell.chosen())
                        .collect(Collectors.toSet());
        // Direct is one schedule for all calls, and the only one for some of their forms.
        assertThat(
                        CELLS.stream()
                                .flatMap(
                                        cell ->
                                                cell.micros().keySet().stream()
                                                        .filter(
                                                                algorithm ->
                                                                        algorithm
                                                                                != AlgorithmChoice
                                                                                        .DIRECT)
                                                        .map(
                                                                algorithm ->
                                                                        cell.kind()
                                                                                + " "
                                                                                + algorithm))
                                .distinct())
                .filteredOn(name -> !winners.contains(name))
                .isEmpty();
    }

    @Test
    void aForcedAlgorithmRunsOnlyWhereItCan() {
        Call<?> call =
                Scenario.of(Kind.SCAN, 16, Elements.LONGS, 1)
                        .part(0)
                        .check(Placements.consecutive(16, 1));
        Facts scan = Facts.of(call, call.nodeMap(), false, LinkCost.ASSUMED);
        assertThat(Selection.choose(scan, AlgorithmChoice.CHAIN)).isEqualTo(AlgorithmChoice.CHAIN);
        assertThat(Selection.choose(scan, AlgorithmChoice.BINOMIAL_TREE))
                .isEqualTo(AlgorithmChoice.RECURSIVE_DOUBLING);
    }
}
