package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.examples.heat.Spot;
import io.flinkcollectives.examples.kmeans.KMeans;
import io.flinkcollectives.examples.movingaverage.MovingAverage;
import io.flinkcollectives.examples.sgd.LeastSquares;
import io.flinkcollectives.examples.sort.Sort;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Compares what each example prints with a sequential computation that shares only its data. */
class ExamplesITCase {
    private static final String REGRESSION = " --rounds 40 --batch 8 --learning-rate 0.05";

    @TempDir Path directory;

    @Test
    void onlineSurvivesItsFailure() {
        ExampleRun run =
                ExampleRun.succeeding(
                        "online -p 3 --fail-at 25 --rate 1000 -D"
                                + " execution.checkpointing.interval=100ms"
                                + REGRESSION);
        assertThat(String.join("\n", run.lines()))
                .containsSubsequence("round   25  rank 0 fails", "the job has restarted");
        run.assertPrinted("distance", distanceAfterSgd(3));
    }

    @ParameterizedTest
    @CsvSource({"2, 3, auto", "3, 1, tcp"})
    void parameterServer(int workers, int servers, String link) {
        ExampleRun.succeeding(
                        "parameter-server" + REGRESSION,
                        "-p",
                        workers,
                        "--servers",
                        servers,
                        "-Dcollectives.link=" + link)
                .assertPrinted("distance", distanceAfterSgd(workers));
    }

    private static double distanceAfterSgd(int ranks) {
        LeastSquares problem = new LeastSquares();
        double[] weights = new double[20];
        long number = 0;
        for (int round = 0; round < 40; round++) {
            double[] before = weights.clone();
            for (int i = 0; i < 8 * ranks; i++) {
                double[] row = problem.observation(number++);
                double error =
                        IntStream.range(0, 20).mapToDouble(j -> before[j] * row[j]).sum() - row[20];
                Arrays.setAll(weights, j -> weights[j] - 0.05 * error * row[j] / (8 * ranks));
            }
        }
        return Math.sqrt(
                IntStream.range(0, 20)
                        .mapToDouble(j -> weights[j] - LeastSquares.trueWeight(j))
                        .map(x -> x * x)
                        .sum());
    }

    @Test
    void kMeans() {
        List<double[]> points =
                LongStream.range(0, 2000).mapToObj(number -> KMeans.point(number, 4)).toList();
        List<double[]> centres = new ArrayList<>();
        while (centres.size() < 4) {
            List<double[]> from = centres.isEmpty() ? List.of(new double[2]) : centres;
            centres.add(
                    Collections.max(
                            points,
                            Comparator.comparingDouble(
                                    point -> distance(point, nearest(point, from)))));
        }
        for (int step = 0; step < 100; step++) {
            List<double[]> before = List.copyOf(centres);
            centres.replaceAll(
                    centre ->
                            mean(
                                    points.stream()
                                            .filter(point -> nearest(point, before) == centre)
                                            .toList()));
        }

        ExampleRun run = ExampleRun.succeeding("kmeans -p 3 --points 2000 --clusters 4");
        run.assertPrinted("x", centres.stream().mapToDouble(centre -> centre[0]).toArray());
        run.assertPrinted("y", centres.stream().mapToDouble(centre -> centre[1]).toArray());
    }

    private static double[] nearest(double[] point, List<double[]> centres) {
        return Collections.min(
                centres, Comparator.comparingDouble(centre -> distance(point, centre)));
    }

    private static double distance(double[] from, double[] to) {
        return Math.hypot(from[0] - to[0], from[1] - to[1]);
    }

    private static double[] mean(List<double[]> points) {
        return IntStream.range(0, 2)
                .mapToDouble(
                        axis ->
                                points.stream()
                                        .mapToDouble(point -> point[axis])
                                        .average()
                                        .orElseThrow())
                .toArray();
    }

    @ParameterizedTest
    @CsvSource({"6, auto", "3, tcp"})
    void heat(int ranks, String link) throws Exception {
        int side = 41;
        double[][] plate = new double[side + 2][side + 2];
        for (int number = 0; number < 5; number++) {
            Spot spot = Spot.of(number);
            for (int y = 1; y <= side; y++) {
                for (int x = 1; x <= side; x++) {
                    if (Math.hypot((x - 0.5) / side - spot.x(), (y - 0.5) / side - spot.y())
                            <= spot.radius()) {
                        plate[y][x] = Math.max(plate[y][x], spot.temperature());
                    }
                }
            }
        }
        for (int step = 0; step < 60; step++) {
            double[][] old = plate;
            plate = new double[side + 2][side + 2];
            for (int y = 1; y <= side; y++) {
                for (int x = 1; x <= side; x++) {
                    plate[y][x] =
                            (old[y][x]
                                            + old[y - 1][x]
                                            + old[y + 1][x]
                                            + old[y][x - 1]
                                            + old[y][x + 1])
                                    / 5;
                }
            }
        }
        DoubleSummaryStatistics cells =
                Arrays.stream(plate).flatMapToDouble(Arrays::stream).summaryStatistics();

        Path plot = directory.resolve("heat.png");
        ExampleRun run =
                ExampleRun.succeeding(
                        "heat --size 41 --spots 5 --steps 60",
                        "-p",
                        ranks,
                        "-Dcollectives.link=" + link,
                        "--plot",
                        plot);
        run.assertPrinted("mean", cells.getSum() / (side * side));
        run.assertPrinted("max", cells.getMax());
        assertThat(ImageIO.read(plot.toFile()).getWidth()).isEqualTo(780);
    }

    @Test
    void sort() {
        List<String> sorted = LongStream.range(0, 5000).mapToObj(Sort::word).sorted().toList();
        assertThat(ExampleRun.succeeding("sort -p 3 --words 5000").lines())
                .containsSequence(
                        IntStream.range(0, 10)
                                .mapToObj(i -> "index=" + 500 * i + " word=" + sorted.get(500 * i))
                                .toList());
    }

    @Test
    void movingAverageWithAShortLastRound() {
        double[] averages = new double[2501];
        double average = 0;
        for (int time = 0; time < averages.length; time++) {
            average += 0.001 * (MovingAverage.reading(time) - average);
            averages[time] = average;
        }
        ExampleRun.succeeding("moving-average -p 3 --readings 2501 --batch 70 --alpha 0.001")
                .assertPrinted("average", averages[500], averages[1500], averages[2500]);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "train",
                "pagerank",
                "online",
                "anomalies",
                "kmeans",
                "parameter-server",
                "heat",
                "sort",
                "moving-average"
            })
    void explainsItself(String example) {
        assertThat(String.join("\n", ExampleRun.succeeding(example + " --help").lines()))
                .contains("examples/run " + example, "--parallelism");
    }

    @ParameterizedTest
    @CsvSource({
        "sort -p 0, --parallelism",
        "train --l2 -1, --l2",
        "train --load model, --test",
        "pagerank --damping 1, --damping",
        "train --rows x, --rows",
        "moving-average --alpha 2, --alpha",
        "kmeans --points 2, --clusters",
        "heat --size 5000, --size",
        "online --learning-rate 0, --learning-rate",
        "heat --plot no/such/directory.png, --plot",
        "dance, dance"
    })
    void namesABadOption(String command, String option) {
        ExampleRun run = ExampleRun.of(command);
        assertThat(run.status()).isNotZero();
        assertThat(run.errors()).contains(option);
    }
}
