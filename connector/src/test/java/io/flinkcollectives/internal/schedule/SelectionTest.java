package io.flinkcollectives.internal.schedule;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.spi.Kind;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SelectionTest {
    private static final List<NetworkModel.Cell> CELLS =
            IntStream.of(2, 3, 4, 5, 16, 100)
                    .boxed()
                    .flatMap(ranks -> NetworkModel.cells(ranks, NetworkModel.LOOPBACK).stream())
                    .toList();

    @Test
    void theChoiceIsCloseToTheModelsBest() {
        assertThat(CELLS).filteredOn(cell -> cell.regret() > 1.15).isEmpty();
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
        assertThat(CELLS)
                .allSatisfy(
                        cell ->
                                assertThat(cell.micros().keySet())
                                        .allMatch(
                                                algorithm ->
                                                        algorithm == AlgorithmChoice.DIRECT
                                                                || winners.contains(
                                                                        cell.kind()
                                                                                + " "
                                                                                + algorithm)));
    }

    @Test
    void aForcedAlgorithmRunsOnlyWhereItCan() {
        Facts scan = new Facts(Kind.SCAN, 16, 16, false, 8, 1, true, true);
        assertThat(Selection.choose(scan, AlgorithmChoice.CHAIN)).isEqualTo(AlgorithmChoice.CHAIN);
        assertThat(Selection.choose(scan, AlgorithmChoice.BRUCK))
                .isEqualTo(AlgorithmChoice.RECURSIVE_DOUBLING);
    }
}
