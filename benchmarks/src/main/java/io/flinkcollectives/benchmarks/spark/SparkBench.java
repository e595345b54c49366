package io.flinkcollectives.benchmarks.spark;

import io.flinkcollectives.benchmarks.Timing;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Times {@code examples/run} and {@code benchmarks/spark/run} on the same file, from the start of
 * the process to its end, and fails unless their results agree.
 *
 * <p>Its arguments: the project's folder, the passes, a file's megabytes, and a pattern for the
 * cells.
 */
public final class SparkBench {
    private static final String L2 = "0.01";
    private static final String PAGERANK_STEPS = "20";
    private static final String CORES = String.valueOf(Runtime.getRuntime().availableProcessors());

    private final Path root;
    private final int passes;
    private final int megabytes;
    private final Pattern cells;

    private SparkBench(String[] arguments) {
        root = Path.of(arguments[0]);
        passes = Integer.parseInt(arguments[1]);
        megabytes = Integer.parseInt(arguments[2]);
        cells = Pattern.compile(arguments[3]);
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        SparkBench bench = new SparkBench(arguments);
        // Both build themselves at their first call.
        bench.run("examples/run", List.of("--help"));
        bench.run("benchmarks/spark/run", List.of());
        bench.train("train, dense", GeneratedFile.DENSE, GeneratedFile.DENSE_FEATURES);
        bench.train("train, sparse", GeneratedFile.SPARSE, GeneratedFile.SPARSE_FEATURES);
        bench.compare(
                "pagerank",
                "GraphX",
                GeneratedFile.GRAPH,
                List.of("pagerank", "--steps", PAGERANK_STEPS, "--tolerance", "0"),
                List.of("pagerank", PAGERANK_STEPS),
                // GraphX returns the dangling vertices' scores only at the end, so the two meet
                // only in the limit.
                (ours, theirs) ->
                        Arrays.equals(numbers(ours, "vertex"), numbers(theirs, "vertex"))
                                && agree(ours, theirs, "score", 2e-3));
    }

    private void train(String cell, GeneratedFile shape, int features)
            throws IOException, InterruptedException {
        compare(
                cell,
                "MLlib",
                shape,
                List.of("train", "--l2", L2),
                List.of(shape.name().toLowerCase(Locale.ROOT), String.valueOf(features), L2),
                (ours, theirs) -> agree(ours, theirs, "objective", 1e-5));
    }

    private void compare(
            String cell,
            String peer,
            GeneratedFile shape,
            List<String> ourArguments,
            List<String> theirArguments,
            BiPredicate<String, String> agree)
            throws IOException, InterruptedException {
        if (!cells.matcher(cell).matches()) {
            return;
        }
        String file = shape.in(root.resolve("benchmarks/spark/target/data"), megabytes).toString();
        for (int pass = 0; pass < passes; pass++) {
            String ours =
                    time(
                            cell,
                            Timing.OURS,
                            "examples/run",
                            ourArguments,
                            "-p",
                            CORES,
                            "--input",
                            file);
            String theirs = time(cell, peer, "benchmarks/spark/run", theirArguments, file);
            if (!agree.test(ours, theirs)) {
                throw new IllegalStateException(
                        cell + ": the results differ.\n" + ours + "\n" + theirs);
            }
        }
    }

    private String time(
            String cell, String contender, String script, List<String> arguments, String... more)
            throws IOException, InterruptedException {
        long start = System.nanoTime();
        String output = run(script, Stream.concat(arguments.stream(), Stream.of(more)).toList());
        double seconds = (System.nanoTime() - start) / 1e9;
        new Timing("Whole processes on " + megabytes + " MB", cell, contender, seconds, "s")
                .print();
        return output;
    }

    private String run(String script, List<String> arguments)
            throws IOException, InterruptedException {
        List<String> command = new ArrayList<>(List.of(root.resolve(script).toString()));
        command.addAll(arguments);
        Process process =
                new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
        String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        if (process.waitFor() != 0) {
            throw new IOException(command + " failed with exit code " + process.exitValue());
        }
        return output;
    }

    private static boolean agree(String ours, String theirs, String name, double share) {
        double[] left = numbers(ours, name);
        double[] right = numbers(theirs, name);
        return left.length > 0
                && left.length == right.length
                && IntStream.range(0, left.length)
                        .allMatch(i -> Math.abs(left[i] / right[i] - 1) <= share);
    }

    private static double[] numbers(String output, String name) {
        return Pattern.compile("\\b" + name + "=(\\S+)")
                .matcher(output)
                .results()
                .mapToDouble(match -> Double.parseDouble(match.group(1)))
                .toArray();
    }
}
