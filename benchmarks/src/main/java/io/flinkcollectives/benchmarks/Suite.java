package io.flinkcollectives.benchmarks;

import io.flinkcollectives.benchmarks.calls.CollectiveBench;
import io.flinkcollectives.benchmarks.calls.ConductorBench;
import io.flinkcollectives.benchmarks.calls.MlBench;
import io.flinkcollectives.benchmarks.calls.TypeBench;
import io.flinkcollectives.benchmarks.calls.VariantBench;
import io.flinkcollectives.benchmarks.hosts.CompressionBench;
import io.flinkcollectives.benchmarks.hosts.HostsBench;
import io.flinkcollectives.benchmarks.jobs.CheckpointBench;
import io.flinkcollectives.benchmarks.jobs.IterateBench;
import io.flinkcollectives.benchmarks.jobs.JobBench;
import io.flinkcollectives.benchmarks.jobs.KeyBench;
import io.flinkcollectives.benchmarks.jobs.SlidingBench;
import io.flinkcollectives.benchmarks.jobs.StateBench;
import io.flinkcollectives.benchmarks.spark.SparkBench;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What can be timed. */
enum Suite {
    MPI,
    CROWDED,
    SHUFFLE,
    OPERATORS,
    PROCESSES,
    KEYS,
    KEY_PROCESSES,
    KEY_PEERS,
    ITERATE,
    CHECKPOINTS,
    STATE,
    SLIDING,
    TYPES,
    VARIANTS,
    ML,
    COMPRESSION,
    CONDUCTOR,
    HOSTS,
    SPARK;

    List<Timing> run(
            int passes,
            boolean quick,
            String calls,
            @Nullable String sizes,
            String jobCells,
            int megabytes)
            throws IOException, InterruptedException {
        return switch (this) {
            case MPI ->
                    againstNativePeers(
                            passes,
                            List.of(2),
                            quick ? "allreduce" : calls,
                            sizes != null
                                    ? sizes
                                    : quick
                                            ? "8,8192,1048576,33554432"
                                            : "8,8192,200000,1048576,33554432");
            case CROWDED ->
                    againstNativePeers(passes, List.of(4, 8), "allreduce", "8,8192,1048576");
            case SHUFFLE, OPERATORS, PROCESSES -> java(JobBench.class, name(), passes, jobCells);
            case KEYS, KEY_PROCESSES, KEY_PEERS ->
                    java(
                            KeyBench.class,
                            this == KEY_PROCESSES,
                            this == KEY_PEERS,
                            passes,
                            jobCells);
            case ITERATE -> java(IterateBench.class, passes);
            case CHECKPOINTS -> java(CheckpointBench.class, jobCells);
            case STATE -> java(StateBench.class, passes, jobCells);
            case SLIDING -> java(SlidingBench.class, passes, jobCells);
            case SPARK ->
                    java(SparkBench.class, System.getProperty("root"), passes, megabytes, jobCells);
            case HOSTS -> HostsBench.run(passes, jobCells);
            case TYPES -> java(TypeBench.class, passes);
            case VARIANTS -> java(VariantBench.class, passes);
            case ML -> java(MlBench.class, passes);
            case COMPRESSION -> CompressionBench.run(passes, jobCells);
            case CONDUCTOR -> java(ConductorBench.class, passes);
        };
    }

    private List<Timing> againstNativePeers(
            int passes, List<Integer> rankCounts, String operations, String sizes)
            throws IOException, InterruptedException {
        List<Timing> timings = new ArrayList<>();
        for (int pass = 0; pass < passes; pass++) {
            for (int ranks : rankCounts) {
                for (String link : List.of("memory", "tcp")) {
                    timings.addAll(java(CollectiveBench.class, link, ranks, operations, sizes));
                }
                List<String> rows =
                        Jvm.output(
                                List.of(
                                        System.getProperty("peers"),
                                        String.valueOf(ranks),
                                        operations,
                                        sizes));
                for (String row : rows.subList(1, rows.size())) {
                    String[] fields = row.split(",", -1);
                    timings.add(
                            CollectiveBench.timing(
                                    fields[0],
                                    fields[1],
                                    fields[2],
                                    ranks,
                                    Long.parseLong(fields[4]),
                                    Double.parseDouble(fields[5])));
                }
            }
        }
        return timings;
    }

    private List<Timing> java(Class<?> main, Object... arguments)
            throws IOException, InterruptedException {
        boolean allocates =
                main == VariantBench.class
                        || (main == KeyBench.class && this != KEY_PROCESSES)
                        || (main == JobBench.class && this != PROCESSES);
        List<String> command =
                Jvm.command(
                        allocates ? List.of("-Xms3g", "-Xmx3g", Jvm.PRE_TOUCH) : List.of("-Xmx3g"),
                        main);
        if (main == VariantBench.class) {
            // It has many cells, all of them short.
            command.add(1, "-DcellMillis=150");
        }
        Arrays.stream(arguments).map(String::valueOf).forEach(command::add);
        return Timing.of(command);
    }
}
