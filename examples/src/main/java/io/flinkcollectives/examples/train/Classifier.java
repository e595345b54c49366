package io.flinkcollectives.examples.train;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.examples.support.Entries;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.examples.support.ExampleException;
import java.io.File;
import java.io.IOException;
import java.io.LineNumberReader;
import java.io.Serializable;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.StringTokenizer;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.LongStream;

/** A classifier of rows as they are in a file, with the standardisation folded in. */
@SuppressWarnings("ArrayRecordComponent")
record Classifier(Classes classes, double intercept, double[] weights) implements Serializable {
    private static final String TITLE = "# flink-collectives logistic regression";

    /** A feature that training has never seen has no weight. */
    Score score(Rows rows) {
        classes.checkKnown(rows);
        double[] margins = new double[rows.size()];
        for (int row = 0; row < margins.length; row++) {
            margins[row] = intercept;
            for (int i = rows.starts()[row]; i < rows.starts()[row + 1]; i++) {
                int index = rows.index(row, i);
                margins[row] += index < weights.length ? weights[index] * rows.values()[i] : 0;
            }
        }
        return Score.of(margins, rows.labels(), classes);
    }

    /** Hands out the weights that are not 0. */
    void cut(Consumer<Entries> out) {
        long[] used =
                LongStream.range(0, weights.length).filter(j -> weights[(int) j] != 0).toArray();
        Entries.cut(used, Arrays.stream(used).mapToDouble(j -> weights[(int) j]).toArray(), out);
    }

    static void save(File file, Classes classes, double intercept, List<Entries> weights)
            throws IOException {
        String header =
                String.join(
                        "\n",
                        TITLE,
                        Arrays.stream(classes.labels())
                                .mapToObj(label -> "\t" + label)
                                .collect(Collectors.joining("", "labels", "")),
                        "intercept\t" + intercept,
                        "weights\t" + weights.stream().mapToInt(piece -> piece.keys().length).sum(),
                        "");
        Entries.write(file, header, weights);
    }

    static Classifier load(String file) throws IOException {
        Example.check(Files.isRegularFile(Path.of(file)), file + ": no such file");
        try (LineNumberReader in =
                new LineNumberReader(
                        Files.newBufferedReader(Path.of(file), StandardCharsets.ISO_8859_1))) {
            String title = in.readLine();
            Example.check(
                    title != null && title.contains(TITLE), file + " is not a model from --save");
            try {
                return read(in);
            } catch (IllegalArgumentException e) {
                throw new ExampleException(
                        file
                                + ", line "
                                + in.getLineNumber()
                                + ": the model is damaged: "
                                + e.getMessage());
            }
        }
    }

    private static Classifier read(LineNumberReader in) throws IOException {
        double[] labels = numbers(in, "labels", 0, 2);
        double intercept = numbers(in, "intercept", 1, 1)[0];
        double[] weights = new double[0];
        for (double left = numbers(in, "weights", 1, 1)[0]; left > 0; left--) {
            double[] entry = numbers(in, "", 2, 2);
            int index = (int) entry[0];
            checkArgument(
                    index == entry[0] && index >= 0 && index <= LibSvm.MAX_INDEX,
                    "expected an index and a weight");
            if (index >= weights.length) {
                weights = Arrays.copyOf(weights, 2 * index + 1);
            }
            weights[index] = entry[1];
        }
        checkArgument(in.lines().allMatch(String::isBlank), "it has more weights than it says");
        return new Classifier(new Classes(labels), intercept, weights);
    }

    /** Reads a line of a name and one of two counts of numbers. */
    private static double[] numbers(LineNumberReader in, String name, int count, int otherCount)
            throws IOException {
        String line = in.readLine();
        checkArgument(line != null, "it ends too early");
        checkArgument(requireNonNull(line).startsWith(name), "expected '%s'", name);
        double[] numbers =
                Collections.list(new StringTokenizer(line.substring(name.length()))).stream()
                        .mapToDouble(token -> Double.parseDouble(token.toString()))
                        .toArray();
        checkArgument(
                (numbers.length == count || numbers.length == otherCount)
                        && Arrays.stream(numbers).allMatch(Double::isFinite),
                "expected %s finite numbers",
                otherCount);
        return numbers;
    }
}
