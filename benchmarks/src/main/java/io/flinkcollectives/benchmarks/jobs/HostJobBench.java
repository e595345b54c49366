package io.flinkcollectives.benchmarks.jobs;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.benchmarks.hosts.HostLayout;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Rounds;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * Times operators on real TaskManagers with rate-limited links, in milliseconds for each round, and
 * checks each job's results: {@code PASSES REGEX}. It runs on the hosts' switch.
 */
public final class HostJobBench {
    public static final HostLayout LAYOUT = HostLayout.parse("2x4");

    private static final int[] BYTES = {64 << 10, 1 << 20};
    private static final int[] PART_BYTES = {2 << 10, 8 << 10, 32 << 10};

    /** What crosses the wire in a timed run, which then takes 10 s, and so hides its start. */
    private static final long TIMED_BYTES = 500_000_000;

    /** The same for a run that warms up, and shows which plain job is best. */
    private static final long TRIAL_BYTES = TIMED_BYTES / 10;

    /** A job, of whose arrays so many cross each link in a round. */
    private record Entrant(String name, int crossings, UnaryOperator<DataStream<double[]>> job) {}

    private record Race(
            String cell,
            int bytes,
            Entrant ours,
            List<Entrant> plain,
            Function<Oracle<double[]>, Oracle.Check> check) {}

    private HostJobBench() {}

    public static boolean hasAny(String cells) {
        return !chosen(cells).isEmpty();
    }

    public static void main(String[] arguments) throws Exception {
        try (Cluster cluster = new Cluster(LAYOUT)) {
            for (Race race : chosen(arguments[1])) {
                time(cluster, race, race.ours, TRIAL_BYTES, true);
                Entrant best = race.plain.get(0);
                double least = Double.POSITIVE_INFINITY;
                for (Entrant entrant : race.plain) {
                    double millis = time(cluster, race, entrant, TRIAL_BYTES, true);
                    best = millis < least ? entrant : best;
                    least = Math.min(least, millis);
                }
                for (int pass = 0; pass < Integer.parseInt(arguments[0]); pass++) {
                    for (Entrant entrant : List.of(race.ours, best)) {
                        double millis = time(cluster, race, entrant, TIMED_BYTES, false);
                        new Timing("Operators on hosts", race.cell, entrant.name, millis, "ms")
                                .print();
                    }
                }
            }
        }
    }

    private static List<Race> chosen(String cells) {
        Pattern pattern = Pattern.compile(cells);
        return Arrays.stream(BYTES)
                .boxed()
                .flatMap(bytes -> Stream.of(allReduce(bytes), allGather(bytes)))
                .filter(race -> pattern.matcher(race.cell).find())
                .toList();
    }

    private static String cell(String operator, int bytes) {
        return LAYOUT.name() + " operator " + operator + " " + Timing.size(bytes);
    }

    private static Race allReduce(int bytes) {
        List<Entrant> shuffles = new ArrayList<>();
        for (int part : PART_BYTES) {
            shuffles.add(
                    new Entrant(
                            "parts of " + Timing.size(part),
                            LAYOUT.ranksOn(0),
                            input ->
                                    ShuffleAllReduce.of(
                                            input, bytes / Double.BYTES, part / Double.BYTES)));
        }
        return new Race(
                cell("allReduce", bytes),
                bytes,
                new Entrant(
                        Timing.OURS,
                        1,
                        input -> Collectives.on(input, Rounds.count(1)).allReduce(Ops.sum())),
                shuffles,
                Oracle::allReduce);
    }

    private static Race allGather(int bytes) {
        int slots = LAYOUT.ranksOn(0);
        return new Race(
                cell("allGather", bytes),
                bytes,
                new Entrant(
                        Timing.OURS,
                        slots,
                        input -> Collectives.on(input, Rounds.count(1)).allGather()),
                List.of(new Entrant("broadcast", slots * slots, DataStream::broadcast)),
                Oracle::allGather);
    }

    /** Checks every element of the results if {@code whole}, else a sample. */
    private static double time(
            Cluster cluster, Race race, Entrant entrant, long wireBytes, boolean whole)
            throws Exception {
        Payload<double[]> arrays = Payload.arrays(race.bytes);
        long rounds = wireBytes / entrant.crossings / race.bytes;
        Oracle.Check check = race.check.apply(new Oracle<>(arrays, rounds, whole, LAYOUT.ranks()));
        JobExecutionResult result =
                Clocks.time(cluster, arrays, rounds, entrant.job::apply, check.fingerprint());
        checkState(
                check.passes().test(Clocks.digests(result)),
                "%s has wrong results in %s",
                entrant.name,
                race.cell);
        return Clocks.micros(result) / 1e3 / rounds;
    }
}
