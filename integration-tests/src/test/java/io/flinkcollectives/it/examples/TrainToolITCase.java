package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.flinkcollectives.examples.Examples;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainToolITCase {
    @TempDir Path directory;

    @Test
    void savesAModelThatScoresTestRowsAsTrainingDid() throws Exception {
        // Its last feature is far from 0, and the test rows have one that training never sees.
        List<String> heart = new ArrayList<>();
        for (String line :
                Files.readAllLines(Path.of(getClass().getResource("heart_scale").toURI()))) {
            heart.add(line + " 14:" + (1_000_000 + heart.size() % 7));
        }
        Path input = Files.write(directory.resolve("train"), heart.subList(0, 200));
        List<String> heldOut = heart.stream().skip(200).map(line -> line + " 99:1").toList();
        Path test = Files.write(directory.resolve("test"), heldOut);
        Path model = directory.resolve("model");
        ExampleRun run =
                ExampleRun.succeeding("train -p 3 --input", input, "--test", test, "--save", model);

        assertThat(run.lines()).anyMatch(line -> line.startsWith("200 rows: converged"));
        double[] expected = score(model, heldOut);
        run.assertPrinted("test_loss", expected[0]);
        assertThat(run.numbers("test_accuracy")[0]).isCloseTo(expected[1], within(1e-4));
        assertThat(run.numbers("accuracy")[0])
                .isCloseTo(score(model, heart.subList(0, 200))[1], within(1e-4));
        ExampleRun.succeeding("train --load", model, "--test", test)
                .assertPrinted("test_loss", expected[0]);

        Files.writeString(test, "2 1:1\n");
        assertThat(ExampleRun.of("train --load", model, "--test", test).errors())
                .contains("have the label 2.0, but the model knows only [-1.0, 1.0]");
        Files.write(model, Files.readAllLines(model).subList(0, 9));
        assertThat(ExampleRun.of("train --load", model, "--test", test).errors())
                .contains("line 9: the model is damaged: it ends too early");
        assertThat(ExampleRun.of("train --input", input, "--save", input).errors())
                .contains("would be overwritten");
    }

    @Test
    void showsItsProgressThroughADirectoryAndSavesAWideModel() throws IOException {
        Path input = Files.createDirectory(directory.resolve("parts"));
        List<String> rows = new ArrayList<>(wideRows(input.resolve("a"), 400, 400_000));
        rows.addAll(wideRows(input.resolve("b"), 300, 400_000));
        Path model = directory.resolve("model");
        ExampleRun run =
                ExampleRun.succeeding(
                        "train -p 3 --steps 2 --input", input, "--test", input, "--save", model);
        assertThat(run.lines())
                .anyMatch(line -> line.matches("read +[1-9][0-9]% of .*parts, .* MB"))
                .anyMatch(line -> line.startsWith("700 rows: "));
        assertThat(Files.size(model)).isGreaterThan(3_000_000);
        run.assertPrinted("test_loss", score(model, rows)[0]);
    }

    @Test
    void saysThatAFileIsNotUtf8() throws IOException {
        Path input =
                Files.writeString(
                        directory.resolve("a"), "1 1:2\n0 1:3\n", StandardCharsets.UTF_16);
        assertThat(ExampleRun.of("train -p 1 --input", input).errors())
                .contains("line 1", "UTF-16");
    }

    @Test
    @Tag("long")
    void trainsNews20sShapeWithCheckpointsOnAHeapOf2GiB() throws Exception {
        Path input = directory.resolve("news");
        wideRows(input, 20_000, 1_400_000);
        Path log = directory.resolve("log");
        Process process =
                new ProcessBuilder(
                                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                                "-Xmx2g",
                                "-Dorg.slf4j.simpleLogger.log.org.apache.flink.runtime.checkpoint=info",
                                "-cp",
                                System.getProperty("java.class.path"),
                                Examples.class.getName(),
                                "train",
                                "--steps=20",
                                "--tolerance=0",
                                "--input=" + input,
                                "--save=" + directory.resolve("model"),
                                "-Dexecution.checkpointing.interval=1s",
                                "-Dexecution.checkpointing.dir="
                                        + directory.resolve("checkpoints").toUri(),
                                "-Drestart-strategy.type=none")
                        .redirectErrorStream(true)
                        .redirectOutput(log.toFile())
                        .start();
        try {
            assertThat(process.waitFor(200, TimeUnit.SECONDS)).isTrue();
        } finally {
            process.destroyForcibly();
        }
        // The history is full after ten steps.
        assertThat(Files.readString(log))
                .containsPattern("(?s)step +11 .*Completed checkpoint.*20000 rows: ");
        assertThat(process.exitValue()).isZero();
    }

    /** Writes rows of 450 features each, as news20 has. */
    private static List<String> wideRows(Path file, int count, int features) throws IOException {
        SplittableRandom random = new SplittableRandom(count);
        List<String> rows = new ArrayList<>();
        while (rows.size() < count) {
            StringBuilder row = new StringBuilder(random.nextBoolean() ? "+1" : "-1");
            random.ints(450, 1, features)
                    .sorted()
                    .distinct()
                    .forEach(
                            j ->
                                    row.append(' ')
                                            .append(j)
                                            .append(":0.0")
                                            .append(random.nextInt(100_000)));
            rows.add(row.toString());
        }
        Files.write(file, rows);
        return rows;
    }

    /** Returns the mean loss and the accuracy of a saved model, as the docs describe its file. */
    private static double[] score(Path model, List<String> rows) throws IOException {
        Map<String, Double> weights = new HashMap<>();
        for (String line : Files.readAllLines(model)) {
            String[] fields = line.split("\t", -1);
            if (fields.length == 2) {
                weights.put(fields[0], Double.valueOf(fields[1]));
            }
        }
        double[] means = new double[2];
        for (String row : rows) {
            String[] tokens = row.trim().split("[ :]+", -1);
            double margin = weights.get("intercept");
            for (int i = 1; i < tokens.length; i += 2) {
                margin += weights.getOrDefault(tokens[i], 0.0) * Double.parseDouble(tokens[i + 1]);
            }
            margin *= Double.parseDouble(tokens[0]);
            means[0] += Math.log1p(Math.exp(-margin)) / rows.size();
            means[1] += margin > 0 ? 1.0 / rows.size() : 0;
        }
        return means;
    }
}
