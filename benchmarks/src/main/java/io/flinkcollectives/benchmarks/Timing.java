package io.flinkcollectives.benchmarks;

import java.io.IOException;
import java.util.List;
import java.util.Optional;

/**
 * One measurement. A cell's contenders do the same work, and {@link #OURS} is one of them.
 *
 * @param group the row of the target table that the cell belongs to
 * @param micros the time, unless the unit is another
 */
public record Timing(String group, String cell, String contender, double micros, String unit) {
    public static final String OURS = "ours";

    private static final String PREFIX = "timing\t";

    public Timing(String group, String cell, String contender, double micros) {
        this(group, cell, contender, micros, "us");
    }

    /** Hands this timing to the parent process. */
    public void print() {
        System.out.println(
                PREFIX + String.join("\t", group, cell, contender, String.valueOf(micros), unit));
    }

    /** Runs a command, and returns the timings that it prints. */
    public static List<Timing> of(List<String> command) throws IOException, InterruptedException {
        return Jvm.output(command).stream().map(Timing::parse).flatMap(Optional::stream).toList();
    }

    private static Optional<Timing> parse(String line) {
        String[] fields = line.split("\t", -1);
        return line.startsWith(PREFIX)
                ? Optional.of(
                        new Timing(
                                fields[1],
                                fields[2],
                                fields[3],
                                Double.parseDouble(fields[4]),
                                fields[5]))
                : Optional.empty();
    }

    public static String size(long bytes) {
        return bytes % (1 << 20) == 0
                ? (bytes >> 20) + " MiB"
                : bytes % 1024 == 0 ? (bytes >> 10) + " KiB" : bytes + " B";
    }
}
