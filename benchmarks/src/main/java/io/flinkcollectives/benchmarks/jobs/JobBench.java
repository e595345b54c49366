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
 * Times jobs of two subtasks, in microseconds for each record of a subtask, and checks each job's
 * results: {@code SUITE PASSES CELLS}.
 */
public final class JobBench {
    /** Long enough to hide the start and the end, which take longer between processes. */
    private static final double MICROS_IN_ONE_JVM = 5e5;

    private static final double MICROS_BETWEEN_PROCESSES = 1e6;

    private static final int WARM_RUNS = 2;
    private static final int LEAST_ROUNDS = 8;
    private static final int TOP = 100;

    /** The recipes hold all records, so all contenders get the same number. */
    private static final long RECIPE_RECORDS = 2_000_000;

    private record Contender<T>(
            String name,
            Function<DataStream<T>, DataStream<?>> job,
            Function<Oracle<T>, Oracle.Check> check) {}

    /**
     * A cell, with ours first. Unless it {@code streams}, time does not grow in step with the
     * records.
     */
    private record Contest<T>(
            String name, Payload<T> payload, boolean streams, List<Contender<T>> contenders) {
        static <T> Contest<T> of(
                String name,
                Payload<T> payload,
                Function<DataStream<T>, DataStream<?>> ours,
                Function<DataStream<T>, DataStream<?>> plain,
                Function<Oracle<T>, Oracle.Check> check) {
            return new Contest<>(
                    name,
                    payload,
                    true,
                    List.of(
                            new Contender<>(Timing.OURS, ours, check),
                            new Contender<>("plain Flink", plain, check)));
        }

        String cell() {
            return name + ", " + payload.name();
        }
    }

    /** A contender with its number of records, and what it must make of them. */
    private final class Trial<T> {
        final Contest<T> contest;
        final Contender<T> contender;
        final long records;
        final Oracle.Check check;
        double micros;

        Trial(Contest<T> contest, Contender<T> contender, long records, boolean whole) {
            long round = contest.payload.recordsPerRound();
            this.contest = contest;
            this.contender = contender;
            this.records = Math.max(whole ? 2 : LEAST_ROUNDS, records / round) * round;
            this.check = contender.check.apply(new Oracle<>(contest.payload, this.records, whole));
        }

        Trial<T> run() throws Exception {
            JobExecutionResult result =
                    Clocks.time(
                            cluster, contest.payload, records, contender.job, check.fingerprint());
            checkState(
                    check.passes().test(Clocks.digests(result)),
                    "%s has wrong results in %s",
                    contender.name,
                    contest.cell());
            micros = Clocks.micros(result);
            return this;
        }

        double microsForEach() {
            return micros / records;
        }
    }

    private final Cluster cluster;
    private final int passes;

    private final double microsPerRun;

    private JobBench(Cluster cluster, int passes, boolean processes) {
        this.microsPerRun = processes ? MICROS_BETWEEN_PROCESSES : MICROS_IN_ONE_JVM;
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
            sizes.mapToObj(JobBench::allReduce).forEach(contests::add);
        }
        if (!arguments[0].equals("SHUFFLE")) {
            Stream.of(Payload.LONGS, Payload.POJOS, Payload.arrays(1 << 20))
                    .forEach(payload -> contests.addAll(operators(payload)));
            Stream.of(Payload.LONGS, Payload.POJOS)
                    .forEach(payload -> contests.addAll(recipes(payload)));
            contests.add(
                    Contest.of(
                            "meanAndVariance",
                            Payload.LONGS,
                            Recipes::meanAndVariance,
                            PlainJobs::meanAndVariance,
                            Oracle::meanAndVariance));
            double[] probabilities = {0.5, 0.99};
            contests.add(
                    Contest.of(
                            "quantiles",
                            Payload.LONGS,
                            input -> Recipes.quantiles(input, probabilities),
                            input -> PlainJobs.quantiles(input, probabilities),
                            oracle -> oracle.quantiles(probabilities)));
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
                    new JobBench(cluster, Integer.parseInt(arguments[1]), processes)
                            .compare(group, contest);
                }
            }
        }
    }

    private static <T> CollectiveStream<T> group(DataStream<T> input, Payload<T> payload) {
        return Collectives.on(input, Rounds.count(payload.recordsPerRound()));
    }

    private static Contest<double[]> allReduce(int bytes) {
        Payload<double[]> arrays = Payload.arrays(bytes);
        List<Contender<double[]>> contenders = new ArrayList<>();
        contenders.add(
                new Contender<>(
                        Timing.OURS,
                        input -> group(input, arrays).allReduce(Ops.sum()),
                        Oracle::allReduce));
        // An array that is one part is summed by one subtask, which saves records.
        IntStream parts =
                bytes <= 8 << 10
                        ? IntStream.of(bytes / 2, bytes)
                        : IntStream.of(32 << 10, 8 << 10, 2 << 10, Math.min(bytes / 2, 128 << 10));
        parts.forEach(
                part ->
                        contenders.add(
                                new Contender<>(
                                        "parts of " + Timing.size(part),
                                        input ->
                                                ShuffleAllReduce.of(
                                                        input,
                                                        bytes / Double.BYTES,
                                                        part / Double.BYTES),
                                        Oracle::allReduce)));
        return new Contest<>("allReduce", arrays, true, contenders);
    }

    private static <T> List<Contest<T>> operators(Payload<T> payload) {
        return List.of(
                Contest.of(
                        "allGather",
                        payload,
                        input -> group(input, payload).allGather(),
                        DataStream::broadcast,
                        Oracle::allGather),
                Contest.of(
                        "allToAll",
                        payload,
                        input -> group(input, payload).allToAll(payload::destination),
                        input -> PlainJobs.allToAll(input, payload),
                        Oracle::allToAll),
                new Contest<>(
                        "scan",
                        payload,
                        true,
                        List.of(
                                new Contender<>(
                                        Timing.OURS,
                                        input ->
                                                group(input, payload)
                                                        .cumulative()
                                                        .scan(payload.sum()),
                                        Oracle::scan),
                                new Contender<>(
                                        "one subtask",
                                        input -> PlainJobs.scan(input, payload),
                                        Oracle::scanOnArrival),
                                new Contender<>(
                                        "broadcast totals",
                                        input -> ParallelPlainJobs.scan(input, payload),
                                        Oracle::scan))));
    }

    private static <T> List<Contest<T>> recipes(Payload<T> payload) {
        Recipes.Order<T> order =
                (left, right) -> Long.compare(payload.key().of(left), payload.key().of(right));
        return List.of(
                new Contest<>(
                        "zipWithIndex",
                        payload,
                        false,
                        List.of(
                                new Contender<>(
                                        Timing.OURS, Recipes::zipWithIndex, Oracle::zipWithIndex),
                                new Contender<>(
                                        "one subtask",
                                        PlainJobs::zipWithIndex,
                                        Oracle::zipOnArrival),
                                new Contender<>(
                                        "broadcast counts",
                                        ParallelPlainJobs::zipWithIndex,
                                        Oracle::zipWithIndex))),
                new Contest<>(
                        "sort",
                        payload,
                        false,
                        List.of(
                                new Contender<>(
                                        Timing.OURS,
                                        input -> Recipes.sort(input, order),
                                        Oracle::sort),
                                new Contender<>(
                                        "one subtask",
                                        input -> PlainJobs.sort(input, 1, order),
                                        Oracle::sort),
                                new Contender<>(
                                        "merged runs",
                                        input -> ParallelPlainJobs.sortAndMerge(input, order),
                                        Oracle::sort),
                                new Contender<>(
                                        "sampled ranges",
                                        input ->
                                                ParallelPlainJobs.sortRanges(input, payload, order),
                                        Oracle::sort))),
                Contest.of(
                        "topK",
                        payload,
                        input -> Recipes.topK(input, TOP, order),
                        input -> PlainJobs.topK(input, TOP, order),
                        oracle -> oracle.topK(TOP)));
    }

    /** Only the plain job that was fastest while warming up is timed. */
    private <T> void compare(String group, Contest<T> contest) throws Exception {
        Trial<T> ours = warmUp(contest, contest.contenders.get(0), 0);
        Trial<T> plain = warmUp(contest, contest.contenders.get(1), 0);
        for (Contender<T> other : contest.contenders.subList(2, contest.contenders.size())) {
            Trial<T> trial = warmUp(contest, other, plain.records);
            plain = trial.microsForEach() < plain.microsForEach() ? trial : plain;
        }
        List<Trial<T>> timed =
                Stream.of(ours, plain)
                        .map(
                                warm ->
                                        contest.streams
                                                ? warm
                                                : new Trial<>(
                                                        contest,
                                                        warm.contender,
                                                        RECIPE_RECORDS,
                                                        false))
                        .toList();
        for (int pass = 0; pass < passes; pass++) {
            for (Trial<T> trial : timed) {
                new Timing(group, contest.cell(), trial.contender.name, trial.run().microsForEach())
                        .print();
            }
        }
    }

    /**
     * Runs the job ever longer, or with so many {@code records} if that is not 0. Returns a warm
     * run.
     */
    private <T> Trial<T> warmUp(Contest<T> contest, Contender<T> contender, long records)
            throws Exception {
        Trial<T> trial = new Trial<>(contest, contender, 0, true).run();
        if (!contest.streams || records > 0) {
            trial =
                    new Trial<>(
                            contest,
                            contender,
                            contest.streams ? records : RECIPE_RECORDS / 4,
                            false);
            double first = trial.run().micros;
            // Compiling takes less than a long run.
            trial.micros = first > 3 * microsPerRun ? first : Math.min(first, trial.run().micros);
            return trial;
        }
        // A cold run is long for few records, so only long runs in a row count that are no faster
        // than those before.
        double best = trial.microsForEach();
        for (int longRuns = 0; longRuns < WARM_RUNS; ) {
            long more = (long) (trial.records * Math.min(100, microsPerRun / trial.micros));
            trial = new Trial<>(contest, contender, more, false).run();
            boolean warming =
                    trial.micros < 0.6 * microsPerRun || trial.microsForEach() < 0.75 * best;
            longRuns = warming ? 0 : longRuns + 1;
            best = Math.min(best, trial.microsForEach());
        }
        return trial;
    }
}
