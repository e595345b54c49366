package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.examples.input.Tokens;
import io.flinkcollectives.examples.train.LibSvm;
import io.flinkcollectives.examples.train.Sample;
import io.flinkcollectives.examples.train.SyntheticData;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import javax.imageio.ImageIO;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TrainITCase {
    @TempDir Path directory;

    @ParameterizedTest
    @ValueSource(
            strings = {
                "--parallelism 1",
                "--parallelism 3",
                "--parallelism 8",
                "-D collectives.link=tcp"
            })
    void findsScikitLearnsOptimumOnRealData(String options) throws Exception {
        Path input = Path.of(getClass().getResource("heart_scale").toURI());
        assertThat(ExampleRun.succeeding("train " + options + " --input", input).lastLine())
                .isEqualTo("objective=0.348729 accuracy=0.8519");
    }

    @ParameterizedTest
    @CsvSource({"bz2, 1, 2", "xz, 2, 4", "gz, -1, 0"})
    void readsConcatenatedStreamsAndAnyTwoLabels(String extension, String negative, String positive)
            throws Exception {
        List<String> lines =
                Files.readAllLines(Path.of(getClass().getResource("heart_scale").toURI())).stream()
                        .map(
                                line ->
                                        (line.startsWith("+1") ? positive : negative)
                                                + line.substring(2)
                                                + "\n")
                        .toList();
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        for (List<String> part : List.of(lines.subList(0, 100), lines.subList(100, 270))) {
            try (OutputStream out =
                    new CompressorStreamFactory()
                            .createCompressorOutputStream(
                                    extension.replace("bz2", "bzip2"), bytes)) {
                out.write(String.join("", part).getBytes(StandardCharsets.UTF_8));
            }
        }
        Path input = Files.write(directory.resolve("heart." + extension), bytes.toByteArray());
        assertThat(ExampleRun.succeeding("train -p 2 --input", input).lastLine())
                .isEqualTo("objective=0.348729 accuracy=0.8519");

        Files.write(input, Arrays.copyOf(bytes.toByteArray(), bytes.size() - 50));
        assertThat(ExampleRun.of("train --input", input).errors()).contains(input + " is damaged");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "1 1 | every label is 1.0",
                "0 -0 | every label is 0.0",
                "1 2 3 | include [1.0, 2.0, 3.0]"
            })
    void refusesLabelsThatAreNotTwoClasses(String labels, String message) throws Exception {
        Path input = Files.writeString(directory.resolve("labels"), labels.replace(" ", " 1:1\n"));
        ExampleRun run = ExampleRun.of("train --input", input);
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.errors()).contains(message);
    }

    @Test
    void findsTheSequentialOptimumOnSyntheticDataAndPlotsIt() throws Exception {
        Path plot = directory.resolve("loss.png");
        String data = "--rows 500 --features 12 --non-zeros 4";
        ExampleRun run =
                ExampleRun.succeeding(
                        "train -D restart-strategy.type=fixed-delay --l2 0.1 " + data + " --plot",
                        plot);

        SyntheticData rows =
                picocli.CommandLine.populateCommand(new SyntheticData(), data.split(" "));
        run.assertPrinted(
                "objective",
                new DenseLogistic(LongStream.range(0, 500).mapToObj(rows::row).toList())
                        .optimum(0.1));
        assertThat(run.lastLine()).startsWith("objective=");
        assertThat(run.lines()).anyMatch(line -> line.matches("step +1 .*"));
        assertThat(ImageIO.read(plot.toFile()).getWidth()).isEqualTo(800);
    }

    @Test
    void readsUntidyTextWithConstantAndHugeFeaturesOnMoreRanksThanRows() throws Exception {
        Path input =
                Files.writeString(
                        directory.resolve("_untidy data.txt"),
                        String.join(
                                "\r\n",
                                "\uFEFF# a comment",
                                "",
                                "+1\t1:0.1 2:1700000000001  3:1e200 # more",
                                "0 0:2 1:.1 2:1700000000002",
                                " \t",
                                "2 1:0.1 2:1700000000004 3:-3e200",
                                "-1 1:0.1 2:1700000000003 3:2e200 4:0",
                                "0.5 0:1 1:0.1 2:1700000000005"));
        // Standardising takes away a feature's origin and unit, and all of a constant feature.
        int[] indices = {0, 1, 2};
        List<Sample> tidy =
                List.of(
                        new Sample(true, indices, new double[] {0, 1, 1}),
                        new Sample(false, indices, new double[] {2, 2, 0}),
                        new Sample(true, indices, new double[] {0, 4, -3}),
                        new Sample(false, indices, new double[] {0, 3, 2}),
                        new Sample(true, indices, new double[] {1, 5, 0}));
        ExampleRun.succeeding("train -p 6 --input", input)
                .assertPrinted("objective", new DenseLogistic(tidy).optimum(0.01));
    }

    @Test
    void keepsWideRowsSparse() {
        // As dense rows, these would take 32 GB.
        ExampleRun run =
                ExampleRun.succeeding("train -p 2 --rows 20000 --features 200000 --steps 3");
        assertThat(run.numbers("objective")[0]).isLessThan(Math.log(2) / 2);
    }

    @Test
    void namesAMalformedLineAndDoesNotRestart() throws Exception {
        Path input = Files.writeString(directory.resolve("bad"), "1 1:2\n-1\n\n-1 1:2,5\n");
        ExampleRun run =
                ExampleRun.of("train -D execution.checkpointing.interval=1s --input", input);
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.errors().lines())
                .contains(
                        "error: "
                                + input
                                + ", line 4: expected index:value with a finite value such as -1.5,"
                                + " but found '1:2,5'");
    }

    @Test
    void namesAMissingFile() {
        Path input = directory.resolve("missing");
        ExampleRun run = ExampleRun.of("train --input", input);
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.errors().lines()).contains("error: " + input + ": no such file");
    }

    @Test
    void refusesAFileWithoutRows() throws Exception {
        ExampleRun run =
                ExampleRun.of(
                        "train --input", Files.writeString(directory.resolve("empty"), "# none\n"));
        assertThat(run.status()).isEqualTo(1);
        assertThat(run.errors().lines()).contains("error: the input has no rows");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "yes 1:2 | yes",
                "1:2 2:3 | 1:2",
                "NaN 1:2 | NaN",
                "1 2 | 2",
                "1 2: | 2:",
                "1 :2 | :2",
                "1 -1:2 | -1:2",
                "1 qid:2 | qid:2",
                "1 1:2f | 1:2f",
                "1 1:1e999 | 1:1e999",
                "1 1:2:3 | 1:2:3",
                "1 2:1 2:3 | 2:3",
                "1 2:1 1:3 | 1:3",
                "1 2147483647:1 | 2147483647:1"
            })
    void namesTheMalformedToken(String line, String token) {
        byte[] text = (line + "\n").getBytes(StandardCharsets.UTF_8);
        assertThatThrownBy(() -> new LibSvm(false).parse(new Tokens(text, text.length, true)))
                .hasMessageStartingWith("expected ")
                .hasMessageEndingWith("but found '" + token + "'");
    }
}
