package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The oracle of pagerank: maps of ids, on one thread. */
final class SequentialPageRank {
    private SequentialPageRank() {}

    /** Has loops, repeated edges, and vertices that no edge leaves or none reaches. */
    static List<long[]> randomEdges(long seed, int vertices, int edges, long largestId) {
        SplittableRandom random = new SplittableRandom(seed);
        long[] ids = random.longs(vertices, 0, largestId).toArray();
        return Stream.generate(
                        () ->
                                new long[] {
                                    ids[random.nextInt(vertices * 4 / 5)],
                                    ids[vertices - 1 - random.nextInt(1 + random.nextInt(vertices))]
                                })
                .limit(edges)
                .toList();
    }

    static Map<Long, Double> scores(List<long[]> edges, double damping, double tolerance) {
        Map<Long, Integer> degrees = new HashMap<>();
        for (long[] edge : edges) {
            degrees.merge(edge[0], 1, Integer::sum);
            degrees.putIfAbsent(edge[1], 0);
        }
        int size = degrees.size();
        Map<Long, Double> scores = new HashMap<>();
        degrees.keySet().forEach(id -> scores.put(id, 1.0 / size));
        for (double change = Double.POSITIVE_INFINITY; change > tolerance; ) {
            Map<Long, Double> old = new HashMap<>(scores);
            double dangling =
                    old.keySet().stream()
                            .filter(id -> degrees.get(id) == 0)
                            .mapToDouble(old::get)
                            .sum();
            scores.replaceAll((id, score) -> (1 - damping) / size + damping * dangling / size);
            for (long[] edge : edges) {
                scores.merge(
                        edge[1], damping * old.get(edge[0]) / degrees.get(edge[0]), Double::sum);
            }
            change =
                    old.keySet().stream()
                            .mapToDouble(id -> Math.abs(scores.get(id) - old.get(id)))
                            .sum();
        }
        return new TreeMap<>(scores);
    }

    static void assertScores(
            Map<Long, Double> actual, List<long[]> edges, double damping, double tolerance) {
        Map<Long, Double> expected = scores(edges, damping, tolerance);
        assertThat(actual.size()).isEqualTo(expected.size());
        assertThat(expected.keySet())
                .filteredOn(
                        id ->
                                !(Math.abs(actual.getOrDefault(id, -1.0) / expected.get(id) - 1)
                                        < 1e-9))
                .as("vertices with another score")
                .isEmpty();
    }
}
