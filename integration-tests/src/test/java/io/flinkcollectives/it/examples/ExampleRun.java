package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.flinkcollectives.examples.Examples;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A finished run of an example's command line, on its own embedded cluster. */
record ExampleRun(int status, List<String> lines, String errors) {
    /** Runs the words of a command, followed by arguments that may hold spaces. */
    static ExampleRun of(String command, Object... more) {
        String[] arguments =
                Stream.concat(
                                Arrays.stream(command.split(" ")),
                                Arrays.stream(more).map(Object::toString))
                        .toArray(String[]::new);
        return capturing(() -> Examples.run(arguments));
    }

    static ExampleRun capturing(Callable<Integer> example) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        ByteArrayOutputStream err = new ByteArrayOutputStream();
        PrintStream oldOut = System.out;
        PrintStream oldErr = System.err;
        System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
        System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
        try {
            int status = example.call();
            return new ExampleRun(
                    status,
                    out.toString(StandardCharsets.UTF_8).lines().toList(),
                    err.toString(StandardCharsets.UTF_8));
        } catch (Exception e) {
            throw new AssertionError(e);
        } finally {
            System.setOut(oldOut);
            System.setErr(oldErr);
        }
    }

    static ExampleRun succeeding(String command, Object... more) {
        ExampleRun run = of(command, more);
        assertThat(run.status).as(run.errors).isZero();
        return run;
    }

    String lastLine() {
        return lines.get(lines.size() - 1);
    }

    /** Returns the number of every {@code name=number} that was printed. */
    double[] numbers(String name) {
        return Pattern.compile("\\b" + name + "=([-0-9.]+)")
                .matcher(String.join("\n", lines))
                .results()
                .mapToDouble(match -> Double.parseDouble(match.group(1)))
                .toArray();
    }

    /** Asserts what was printed under a name, to its six decimals. */
    void assertPrinted(String name, double... expected) {
        assertThat(numbers(name)).as(name).containsExactly(expected, within(1e-6));
    }
}
