package io.flinkcollectives.examples;

import io.flinkcollectives.examples.anomalies.Anomalies;
import io.flinkcollectives.examples.heat.Heat;
import io.flinkcollectives.examples.kmeans.KMeans;
import io.flinkcollectives.examples.movingaverage.MovingAverage;
import io.flinkcollectives.examples.pagerank.PageRank;
import io.flinkcollectives.examples.sgd.Online;
import io.flinkcollectives.examples.sgd.ParameterServer;
import io.flinkcollectives.examples.sort.Sort;
import io.flinkcollectives.examples.support.Example;
import io.flinkcollectives.examples.support.ExampleException;
import io.flinkcollectives.examples.train.Train;
import java.util.ServiceLoader;
import org.apache.flink.streaming.api.environment.LocalStreamEnvironment;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.ScopeType;

/** The jar's main class. Its first argument names the example. */
@Command(
        name = "examples/run",
        usageHelpWidth = 100,
        synopsisSubcommandLabel = "EXAMPLE",
        commandListHeading = "Examples:%n",
        footer = "The example neural fetches PyTorch, so it is built only when it is named.",
        subcommands = {
            Train.class,
            PageRank.class,
            Online.class,
            Anomalies.class,
            KMeans.class,
            ParameterServer.class,
            Heat.class,
            Sort.class,
            MovingAverage.class
        })
public final class Examples {
    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            scope = ScopeType.INHERIT,
            description = "Shows this help.")
    boolean help;

    private Examples() {}

    public static void main(String[] arguments) {
        int status = run(arguments);
        // Netty's last thread would keep the process of an embedded cluster for another second.
        if (status != 0
                || StreamExecutionEnvironment.getExecutionEnvironment()
                        instanceof LocalStreamEnvironment) {
            System.exit(status);
        }
    }

    /** Runs an example, and returns the exit status. */
    public static int run(String... arguments) {
        CommandLine command = new CommandLine(new Examples());
        // Those that are built apart.
        ServiceLoader.load(Example.class).forEach(command::addSubcommand);
        return command.setExecutionExceptionHandler(Examples::reportFailure).execute(arguments);
    }

    /** Flink wraps a job's failure many times over; the innermost cause is the one to read. */
    private static int reportFailure(Exception failure, CommandLine command, ParseResult parsed) {
        LoggerFactory.getLogger(Examples.class).error("The example failed", failure);
        Throwable cause = failure;
        while (cause.getCause() != null) {
            cause = cause.getCause();
        }
        command.getErr()
                .println(
                        "error: "
                                + (cause instanceof ExampleException ? cause.getMessage() : cause));
        return 1;
    }
}
