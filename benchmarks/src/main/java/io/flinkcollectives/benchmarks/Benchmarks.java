package io.flinkcollectives.benchmarks;

import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Path;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** The command line of {@code benchmarks/run}. */
@Command(
        name = "benchmarks/run",
        mixinStandardHelpOptions = true,
        description =
                "Prints our time, the peer's and their ratio for each cell, best against best.")
public final class Benchmarks implements Callable<Integer> {
    @Parameters(
            paramLabel = "SUITE",
            description = "Any of: ${COMPLETION-CANDIDATES}. The default is all.")
    private List<Suite> suites = List.of();

    @Option(names = "--quick", description = "One short pass over the headline cells.")
    private boolean quick;

    @Option(
            names = "--passes",
            description = "How often to alternate ours and the peer's (${DEFAULT-VALUE}).")
    private int passes = 3;

    @Option(
            names = "--charts",
            paramLabel = "FOLDER",
            description = "Draws each group of cells there.")
    private @Nullable Path charts;

    @Option(
            names = "--jobs",
            paramLabel = "REGEX",
            description =
                    "Of the cells that are Flink jobs or on hosts, runs only those whose names"
                            + " match.")
    private String jobCells = ".*";

    @Option(names = "--calls", description = "The calls of the suite mpi (${DEFAULT-VALUE}).")
    private String calls = "allreduce,allgather,alltoall,scan,broadcast";

    @Option(
            names = "--sizes",
            paramLabel = "BYTES,...",
            description = "Other sizes for the suite mpi.")
    private @Nullable String sizes;

    @Option(
            names = "--megabytes",
            description = "The size of each file of the suite spark (${DEFAULT-VALUE}).")
    private int megabytes = 1000;

    public static void main(String[] arguments) {
        System.exit(
                new CommandLine(new Benchmarks())
                        .setCaseInsensitiveEnumValuesAllowed(true)
                        .execute(arguments));
    }

    @Override
    public Integer call() throws IOException, InterruptedException {
        List<Suite> chosen =
                !suites.isEmpty()
                        ? suites
                        : quick ? List.of(Suite.MPI, Suite.SHUFFLE) : List.of(Suite.values());
        for (Suite suite : chosen) {
            for (List<Cell> group :
                    Cell.of(suite.run(quick ? 1 : passes, quick, calls, sizes, jobCells, megabytes))
                            .values()) {
                print(group);
                if (charts != null) {
                    RatioChart.draw(group, charts);
                }
            }
        }
        return 0;
    }

    private static void print(List<Cell> group) {
        System.out.printf(
                "%n### %s%n%n| Cell | Ours, %2$s | Peer | Peer, %2$s | Ratio"
                        + " |%n|---|--:|---|--:|--:|%n",
                group.get(0).group(), group.get(0).unit());
        for (Cell cell : group) {
            System.out.printf(
                    Locale.ROOT,
                    "| %s | %s | %s | %s | %.2f |%n",
                    cell.name(),
                    rounded(cell.ours()),
                    cell.peer(),
                    rounded(cell.theirs()),
                    cell.ratio());
        }
        DoubleSummaryStatistics logs =
                group.stream().mapToDouble(cell -> Math.log(cell.ratio())).summaryStatistics();
        System.out.printf(
                Locale.ROOT,
                "%nGeometric mean %.2f, lowest %.2f.%n",
                Math.exp(logs.getAverage()),
                Math.exp(logs.getMin()));
    }

    private static String rounded(double micros) {
        return BigDecimal.valueOf(micros).round(new MathContext(3)).toPlainString();
    }
}
