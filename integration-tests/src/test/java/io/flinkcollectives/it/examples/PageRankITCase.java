package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PageRankITCase {
    @TempDir Path directory;

    @Test
    void scoresAGzippedFileAsSnapPublishesThem() throws IOException {
        List<long[]> edges = SequentialPageRank.randomEdges(1, 300, 2000, Long.MAX_VALUE);
        Path input = directory.resolve("web.txt.gz");
        try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(input))) {
            String header = "# Directed graph\r\n# FromNodeId\tToNodeId\r\n";
            out.write((header + text(edges, "%d\t%d\r\n")).getBytes(StandardCharsets.UTF_8));
        }
        ExampleRun run =
                assertSequential("-p 3 -D collectives.link=tcp --top 5", input, edges, 1e-9);

        List<Map.Entry<Long, Double>> best =
                SequentialPageRank.scores(edges, 0.85, 1e-9).entrySet().stream()
                        .sorted(Map.Entry.<Long, Double>comparingByValue().reversed())
                        .limit(5)
                        .toList();
        assertThat(run.numbers("vertex"))
                .containsExactly(best.stream().mapToDouble(Map.Entry::getKey).toArray());
        run.assertPrinted("score", best.stream().mapToDouble(Map.Entry::getValue).toArray());
    }

    @Test
    void scoresMoreVerticesThanATileOrARecordHolds() throws IOException {
        List<long[]> edges = SequentialPageRank.randomEdges(2, 200_000, 200_000, 500_000);
        assertSequential("-p 2", write(text(edges, "%d %d\n")), edges, 0.2);
    }

    @Test
    void readsUndirectedCsvWithAHeaderOnMoreRanksThanVertices() throws IOException {
        Path input = write("\uFEFFid_1,id_2,time\n7,3,1.5\n% a comment\n3, 3,2\n\"9\";\"3\";");
        List<long[]> edges = List.of(new long[][] {{7, 3}, {3, 7}, {3, 3}, {9, 3}, {3, 9}});
        assertSequential("-p 5 --undirected --extra-columns", input, edges, 1e-9);
    }

    @Test
    void refusesAFileWithoutEdges() throws IOException {
        ExampleRun run = ExampleRun.of("pagerank --input", write("# Nodes: 0\n"));
        assertThat(run.errors().lines()).contains("error: the input has no edges");
    }

    private ExampleRun assertSequential(
            String options, Path input, List<long[]> edges, double tolerance) throws IOException {
        Path output = directory.resolve("scores");
        ExampleRun run =
                ExampleRun.succeeding(
                        "pagerank " + options,
                        "--tolerance",
                        tolerance,
                        "--input",
                        input,
                        "--output",
                        output);
        Map<Long, Double> scores = new LinkedHashMap<>();
        for (String line : Files.readAllLines(output)) {
            String[] fields = line.split("\t", -1);
            if (!line.startsWith("#")) {
                assertThat(scores.put(Long.valueOf(fields[0]), Double.valueOf(fields[1]))).isNull();
            }
        }
        assertThat(List.copyOf(scores.keySet())).isSorted();
        SequentialPageRank.assertScores(scores, edges, 0.85, tolerance);
        String summary = scores.size() + " vertices, " + edges.size() + " edges: converged";
        assertThat(run.lines()).anyMatch(line -> line.startsWith(summary));
        return run;
    }

    private static String text(List<long[]> edges, String format) {
        return edges.stream()
                .map(edge -> String.format(Locale.ROOT, format, edge[0], edge[1]))
                .collect(Collectors.joining());
    }

    private Path write(String text) throws IOException {
        return Files.writeString(directory.resolve("edges"), text);
    }
}
