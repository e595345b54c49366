package io.flinkcollectives.benchmarks;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** The best of our timings beside the best of any peer's. */
record Cell(String group, String name, double ours, String peer, double theirs, String unit) {
    double ratio() {
        return theirs / ours;
    }

    /** Returns the cells that have both, by group, in the order in which they were timed. */
    static Map<String, List<Cell>> of(List<Timing> timings) {
        Map<List<String>, List<Timing>> byCell =
                timings.stream()
                        .collect(
                                Collectors.groupingBy(
                                        timing -> List.of(timing.group(), timing.cell()),
                                        LinkedHashMap::new,
                                        Collectors.toList()));
        Map<String, List<Cell>> groups = new LinkedHashMap<>();
        for (List<Timing> cell : byCell.values()) {
            best(cell, true)
                    .ifPresent(
                            ours ->
                                    best(cell, false)
                                            .ifPresent(
                                                    peer ->
                                                            groups.computeIfAbsent(
                                                                            ours.group(),
                                                                            group ->
                                                                                    new ArrayList<>())
                                                                    .add(
                                                                            new Cell(
                                                                                    ours.group(),
                                                                                    ours.cell(),
                                                                                    ours.micros(),
                                                                                    peer
                                                                                            .contender(),
                                                                                    peer.micros(),
                                                                                    ours.unit()))));
        }
        return groups;
    }

    private static Optional<Timing> best(List<Timing> cell, boolean ours) {
        return cell.stream()
                .filter(timing -> timing.contender().equals(Timing.OURS) == ours)
                .min(Comparator.comparingDouble(Timing::micros));
    }
}
