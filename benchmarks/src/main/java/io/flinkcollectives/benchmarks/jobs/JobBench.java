package io.flinkcollectives.benchmarks.jobs;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.Rounds;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * Times jobs of two subtasks, in microseconds for each record of a subtask: {@code SUITE PASSES
 * CELLS}.
 */
public final class JobBench {
    /** Long enough to hide the start and the end. */
    private static final double MICROS_PER_RUN = 1e6;

    private static final int WARM_RUNS = 2;

    /** The recipes hold all records, so both contenders get the same number. */
    private static final long RECIPE_RECORDS = 3_000_000;

    /** A cell. Unless it {@code streams}, time does not grow in step with the records. */
    private record Contest<T>(
            String name,
            Payload<T> payload,
            boolean streams,
            Function<DataStream<T>, DataStream<?>> ours,
            Function<DataStream<T>, DataStream<?>> plain) {
        String cell() {
            return name + ", " + payload.name();
        }
    }

    private final Cluster cluster;
    private final int passes;

    private JobBench(Cluster cluster, int passes) {
        this.cluster = cluster;
        this.passes = passes;
    }

    public static void main(String[] arguments) throws Exception {
        boolean processes = arguments[0].equals("PROCESSES");
        List<Contest<?>> contests = new ArrayList<>();
        if (!arguments[0].equals("OPERATORS")) {
            IntStream sizes =
                    processes
                            ? IntStream.of(16, 8 << 10, 1 << 20)
                            : IntStream.of(16, 8 << 10, 200_000, 1 << 20, 32 << 20);
            sizes.mapToObj(Payload::arrays)
                    .forEach(
                            arrays ->
                                    contests.add(
                                            new Contest<>(
                                                    "allReduce",
                                                    arrays,
                                                    true,
                                                    input ->
                                                            group(input, arrays)
                                                                    .allReduce(Ops.sum()),
                                                    ShuffleAllReduce::of)));
        }
        if (!arguments[0].equals("SHUFFLE")) {
            Stream.of(Payload.LONGS, Payload.POJOS, Payload.arrays(1 << 20))
                    .forEach(payload -> contests.addAll(operators(payload)));
            Stream.of(Payload.LONGS, Payload.POJOS)
                    .forEach(payload -> contests.addAll(recipes(payload)));
            contests.add(
                    new Contest<>(
                            "meanAndVariance",
                            Payload.LONGS,
                            true,
                            Recipes::meanAndVariance,
                            PlainJobs::meanAndVariance));
            double[] probabilities = {0.5, 0.99};
            contests.add(
                    new Contest<>(
                            "quantiles",
                            Payload.LONGS,
                            true,
                            input -> Recipes.quantiles(input, probabilities),
                            input -> PlainJobs.quantiles(input, probabilities)));
        }
        String group =
                processes
                        ? "Operators between two processes"
                        : arguments[0].equals("SHUFFLE")
                                ? "The allReduce operator"
                                : "Other operators and recipes";
        try (Cluster cluster = new Cluster(processes)) {
            for (Contest<?> contest : contests) {
                if (contest.cell().matches(arguments[2])) {
                    new JobBench(cluster, Integer.parseInt(arguments[1])).compare(group, contest);
                }
            }
        }
    }

    private static <T> CollectiveStream<T> group(DataStream<T> input, Payload<T> payload) {
        return Collectives.on(input, Rounds.count(payload.recordsPerRound()));
    }

    private static <T> List<Contest<T>> operators(Payload<T> payload) {
        return List.of(
                new Contest<>(
                        "allGather",
                        payload,
                        true,
                        input -> group(input, payload).allGather(),
                        DataStream::broadcast),
                new Contest<>(
                        "allToAll",
                        payload,
                        true,
                        input -> group(input, payload).allToAll(payload::destination),
                        input -> PlainJobs.allToAll(input, payload)),
                new Contest<>(
                        "scan",
                        payload,
                        true,
                        input -> group(input, payload).cumulative().scan(payload.sum()),
                        input -> PlainJobs.scan(input, payload)));
    }

    private static <T> List<Contest<T>> recipes(Payload<T> payload) {
        Recipes.Order<T> order =
                (left, right) -> Long.compare(payload.key().of(left), payload.key().of(right));
        return List.of(
                new Contest<>(
                        "zipWithIndex",
                        payload,
                        false,
                        Recipes::zipWithIndex,
                        PlainJobs::zipWithIndex),
                new Contest<>(
                        "sort",
                        payload,
                        false,
                        input -> Recipes.sort(input, order),
                        input -> PlainJobs.sort(input, order)),
                new Contest<>(
                        "topK",
                        payload,
                        true,
                        input -> Recipes.topK(input, 100, order),
                        input -> PlainJobs.topK(input, 100, order)));
    }

    private <T> void compare(String group, Contest<T> contest) throws Exception {
        long ourRecords = warmUp(contest, contest.ours);
        long plainRecords = warmUp(contest, contest.plain);
        String cell = contest.cell();
        for (int pass = 0; pass < passes; pass++) {
            new Timing(
                            group,
                            cell,
                            Timing.OURS,
                            run(contest, contest.ours, ourRecords) / ourRecords)
                    .print();
            new Timing(
                            group,
                            cell,
                            "plain Flink",
                            run(contest, contest.plain, plainRecords) / plainRecords)
                    .print();
        }
    }

    /** Runs the job ever longer, and returns how many records a timed run should have. */
    private <T> long warmUp(Contest<T> contest, Function<DataStream<T>, DataStream<?>> job)
            throws Exception {
        if (!contest.streams) {
            for (int run = 0; run < WARM_RUNS; run++) {
                run(contest, job, RECIPE_RECORDS);
            }
            return RECIPE_RECORDS;
        }
        // A cold run is long for few records, so only long runs in a row count.
        long records = 4L * contest.payload.recordsPerRound();
        for (int longRuns = 0; longRuns < WARM_RUNS; ) {
            double micros = run(contest, job, records);
            longRuns = micros < 0.6 * MICROS_PER_RUN ? 0 : longRuns + 1;
            records = Math.max(8, (long) (records * Math.min(100, MICROS_PER_RUN / micros)));
        }
        return records;
    }

    private <T> double run(
            Contest<T> contest, Function<DataStream<T>, DataStream<?>> job, long records)
            throws Exception {
        JobExecutionResult result = Clocks.time(cluster, contest.payload, records, job);
        checkState(
                Clocks.results(result)
                        >= (contest.name.matches("topK|meanAndVariance|quantiles")
                                ? 1
                                : 2 * records),
                "%s lost results",
                contest.name);
        return Clocks.micros(result);
    }
}
