package io.flinkcollectives.benchmarks.jobs;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.KeyedCollectiveStream;
import io.flinkcollectives.streaming.Rounds;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.flink.api.common.JobExecutionResult;
import org.apache.flink.api.common.RuntimeExecutionMode;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.MemorySize;
import org.apache.flink.streaming.api.datastream.DataStream;

/**
 * Times {@code byKey} on two subtasks, in microseconds for each record of a subtask, and checks
 * each job's results: {@code PROCESSES ALL_PEERS PASSES CELLS}.
 */
public final class KeyBench {
    private static final long RECORDS = 3_000_000;

    private static final int SUBTASKS = 2;
    private static final int KEYS = 1_000_000;
    private static final int SLIDES = 60;

    /** Each subtask has a record for each millisecond. */
    private static final Duration WINDOW = Duration.ofMinutes(10);

    private enum Keys {
        HOT("100 keys, one with half the records"),
        EVEN("a million even keys");

        final String description;

        Keys(String description) {
            this.description = description;
        }

        long of(long tick) {
            long random = scramble(tick);
            long fraction = random >>> 32;
            // No division, and no branch that the processor could not predict.
            return this == EVEN
                    ? (fraction * KEYS) >>> 32
                    : (random & 1) * (1 + ((fraction * 99) >>> 32));
        }

        Payload<Tuple2<Long, Long>> payload() {
            return new Payload<>(
                    description,
                    PlainKeyedJobs.PAIRS,
                    (tick, last) -> Tuple2.of(of(tick), tick / SUBTASKS),
                    record -> record.f0,
                    (record, whole) -> record.f1,
                    (left, right) -> left,
                    1);
        }
    }

    private interface Job extends Function<DataStream<Tuple2<Long, Long>>, DataStream<?>> {}

    /**
     * A job, whose every record is in so many {@code windows}, and the groups that it is shown in.
     */
    private record Contender(String name, Job job, int windows, List<String> groups) {
        Contender(String name, Job job, String... groups) {
            this(name, job, 1, List.of(groups));
        }
    }

    private final Cluster cluster;
    private final int passes;
    private final String cells;

    private KeyBench(Cluster cluster, int passes, String cells) {
        this.cluster = cluster;
        this.passes = passes;
        this.cells = cells;
    }

    public static void main(String[] arguments) throws Exception {
        boolean processes = Boolean.parseBoolean(arguments[0]);
        boolean allPeers = Boolean.parseBoolean(arguments[1]);
        String plain = "Keys " + (processes ? "between two processes" : "in one JVM");
        String byHand = plain + ", against local maps without state";
        List<Contender> reduce =
                new ArrayList<>(
                        List.of(
                                new Contender(
                                        Timing.OURS,
                                        input -> whole(input).reduce(PlainKeyedJobs.TOTAL),
                                        plain,
                                        byHand),
                                new Contender("keyed state", PlainKeyedJobs::reduce, plain),
                                new Contender(
                                        "local maps",
                                        PlainKeyedJobs::reduceWithLocalMaps,
                                        byHand)));
        List<Contender> withAggregate =
                new ArrayList<>(
                        List.of(
                                new Contender(
                                        Timing.OURS,
                                        input -> whole(input).withAggregate(PlainKeyedJobs.TOTAL),
                                        plain),
                                new Contender(
                                        "keyed state", PlainKeyedJobs::withAggregate, plain)));
        if (allPeers) {
            reduce.add(
                    new Contender(
                            "keyed state in BATCH",
                            input -> PlainKeyedJobs.reduce(inBatch(input)),
                            plain));
            reduce.add(new Contender("a window", PlainKeyedJobs::reduceInAWindow, plain));
            withAggregate.add(
                    new Contender(
                            "keyed state in BATCH",
                            input -> PlainKeyedJobs.withAggregate(inBatch(input)),
                            plain));
        }
        try (Cluster cluster =
                new Cluster(
                        processes,
                        SUBTASKS,
                        allPeers ? MemorySize.ofMebiBytes(512) : MemorySize.ZERO)) {
            KeyBench bench = new KeyBench(cluster, Integer.parseInt(arguments[2]), arguments[3]);
            for (Keys keys : Keys.values()) {
                bench.compare("reduce", keys, reduce);
                bench.compare("withAggregate", keys, withAggregate);
            }
            if (!processes) {
                String sliding = "Sliding rounds";
                bench.compare(
                        "reduce with " + SLIDES + " slides",
                        Keys.HOT,
                        List.of(
                                new Contender(
                                        Timing.OURS,
                                        input ->
                                                reduceIn(
                                                        input,
                                                        Rounds.sliding(
                                                                WINDOW, WINDOW.dividedBy(SLIDES))),
                                        SLIDES,
                                        List.of(sliding)),
                                new Contender(
                                        "tumbling",
                                        input -> reduceIn(input, Rounds.eventTime(WINDOW)),
                                        sliding)));
            }
        }
    }

    private static KeyedCollectiveStream<Long, Tuple2<Long, Long>> whole(
            DataStream<Tuple2<Long, Long>> input) {
        return Collectives.on(input, Rounds.endOfInput()).byKey(record -> record.f0, Types.LONG);
    }

    private static DataStream<?> reduceIn(
            DataStream<Tuple2<Long, Long>> input, Rounds<Object> rounds) {
        WatermarkStrategy<Tuple2<Long, Long>> ticks =
                WatermarkStrategy.<Tuple2<Long, Long>>forMonotonousTimestamps()
                        .withTimestampAssigner((record, none) -> record.f1);
        return Collectives.on(input.assignTimestampsAndWatermarks(ticks), rounds)
                .byKey(record -> record.f0, Types.LONG)
                .reduce(PlainKeyedJobs.TOTAL);
    }

    private static <T> DataStream<T> inBatch(DataStream<T> input) {
        input.getExecutionEnvironment().setRuntimeMode(RuntimeExecutionMode.BATCH);
        return input;
    }

    private void compare(String operator, Keys keys, List<Contender> contenders) throws Exception {
        String cell = operator + ", " + keys.description;
        List<Contender> chosen =
                contenders.stream()
                        .filter(
                                each ->
                                        cell.matches(cells)
                                                || (cell + ": " + each.name).matches(cells))
                        .toList();
        if (chosen.isEmpty()) {
            return;
        }
        boolean pairs = operator.equals("withAggregate");
        long timed = keys == Keys.HOT && operator.equals("reduce") ? 3 * RECORDS : RECORDS;
        // The cells with a million keys are slow, and mostly run code that the others have warmed.
        for (int pass = keys == Keys.HOT ? -1 : 0; pass < passes; pass++) {
            long records = pass < 0 ? timed / 2 : timed;
            long expected = checksum(keys, pairs, records);
            for (Contender contender : chosen) {
                JobExecutionResult result =
                        Clocks.time(
                                cluster,
                                keys.payload(),
                                records,
                                contender.job,
                                KeyBench::weighted);
                checkState(
                        Digest.concat(Clocks.digests(result)).sum == expected * contender.windows,
                        "%s has wrong results in %s",
                        contender.name,
                        cell);
                for (String group : pass < 0 ? List.<String>of() : contender.groups) {
                    new Timing(group, cell, contender.name, Clocks.micros(result) / records)
                            .print();
                }
            }
        }
    }

    private static long scramble(long number) {
        long mixed = (number + 1) * 0x9E3779B97F4A7C15L;
        mixed = (mixed ^ (mixed >>> 31)) * 0xBF58476D1CE4E5B9L;
        return mixed ^ (mixed >>> 29);
    }

    /** Adds up the results, each weighted by its key or record, in a sequential loop. */
    private static long checksum(Keys keys, boolean pairs, long records) {
        long[] totals = new long[KEYS];
        for (long tick = 0; tick < SUBTASKS * records; tick++) {
            totals[(int) keys.of(tick)] += 1 + tick / SUBTASKS;
        }
        return pairs
                ? LongStream.range(0, SUBTASKS * records)
                        .map(
                                tick ->
                                        scramble(keys.of(tick) + tick / SUBTASKS)
                                                * totals[(int) keys.of(tick)])
                        .sum()
                : IntStream.range(0, KEYS).mapToLong(key -> scramble(key) * totals[key]).sum();
    }

    private static long weighted(Object result) {
        Tuple2<?, ?> pair = (Tuple2<?, ?>) result;
        long weight =
                pair.f0 instanceof Tuple2<?, ?> record
                        ? (Long) record.f0 + (Long) record.f1
                        : (Long) pair.f0;
        return scramble(weight) * (Long) pair.f1;
    }
}
