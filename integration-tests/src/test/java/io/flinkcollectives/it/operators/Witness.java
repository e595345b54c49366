package io.flinkcollectives.it.operators;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.mapping;
import static java.util.stream.Collectors.toList;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Committed;
import io.flinkcollectives.it.support.Committed.Entry;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.KeyedCollectiveStream;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import io.flinkcollectives.streaming.SideInput;
import io.flinkcollectives.streaming.Timestamped;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.MapFunction;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;

/** Operators whose output can be checked without knowing which records met in a round. */
enum Witness {
    /** Every rank emits every record. */
    ORIGINS,
    /** Every rank emits the sum so far. */
    TOTAL,
    /** Each rank emits its own records after a loop, and spoils them if the state is wrong. */
    LOOP,
    /** Every rank emits each key's sum of the round. */
    SUMS_BY_KEY,
    /** A key's rank emits its sum so far. */
    TOTALS_BY_KEY,
    /** Each record comes with the sum of its round. */
    WITH_AGGREGATE,
    /** Each record comes with its key's sum of the round. */
    WITH_AGGREGATE_BY_KEY,
    /** Each record comes with its key's sum up to and with it. */
    SCAN_BY_KEY,
    /** As {@link #LOOP}, and the records keep their timestamps. */
    LOOP_WITH_TIMESTAMPS,
    /**
     * Every rank emits every record of a side input, and at the end how many records there were.
     */
    SIDE_INPUT;

    private static final int AT_THE_END = -1;

    static final int STEPS = 3;

    /** A value, and the round and rank that it was in. */
    public record Seen(long round, int rank, long value, long sum) {
        Seen(long round, int rank, long value) {
            this(round, rank, value, 0);
        }

        /** A record's value or a key, with a sum. */
        static Seen withSum(long value, long sum) {
            return new Seen(0, 0, value, sum);
        }
    }

    /** The kind is null for rounds by the clock. */
    record Input(List<Long> values, boolean keyed, RoundKind kind, boolean rescaled) {
        boolean inEventTime() {
            return kind != null && kind.inEventTime();
        }

        List<List<Long>> windows() {
            return kind.cut(List.of(values)).stream().map(Operator::flat).toList();
        }
    }

    DataStream<Seen> build(CollectiveStream<long[]> stream, Kit.Hook hook) {
        TypeInformation<Seen> type = TypeInformation.of(Seen.class);
        ReduceFunction<long[]> add =
                (left, right) -> {
                    hook.run();
                    left[0] += right[0];
                    return left;
                };
        KeyedCollectiveStream<Integer, long[]> keyed =
                stream.byKey(
                        record -> {
                            hook.run();
                            return Kit.key(record[0]);
                        },
                        Types.INT);
        MapFunction<Tuple2<Integer, long[]>, Seen> ofKey =
                each -> Seen.withSum(each.f0, each.f1[0]);
        MapFunction<Tuple2<long[], long[]>, Seen> ofRecord =
                each -> Seen.withSum(each.f0[0], each.f1[0]);
        return switch (this) {
            case ORIGINS ->
                    stream.withOrigin()
                            .allGather()
                            .map(each -> new Seen(each.round, each.rank, each.value[0]), type);
            case TOTAL ->
                    stream.cumulative().allReduce(add).map(sum -> new Seen(0, 0, sum[0]), type);
            case LOOP -> stream.iterate(STEPS, new SummingLoop(hook, false));
            case LOOP_WITH_TIMESTAMPS ->
                    stream.keepingTimestamps().iterate(STEPS, new SummingLoop(hook, true));
            case SIDE_INPUT -> {
                DataStream<long[]> records = stream.barrier();
                SideInput<long[]> side = SideInput.of(records);
                SideInput<Long> set =
                        SideInput.of(records.getExecutionEnvironment().fromData(3L, 1L, 2L));
                // In a later task, the input ends only once the side input has.
                yield Collectives.on(
                                records.filter(record -> true).startNewChain(),
                                Rounds.count(7, Duration.ofMillis(5)))
                        .withBroadcastSet(set)
                        .withBroadcast(side)
                        .process(new SideEcho(hook, side, set));
            }
            case SUMS_BY_KEY -> keyed.allReduce(add).map(ofKey, type);
            case TOTALS_BY_KEY -> keyed.cumulative().reduce(add).map(ofKey, type);
            case WITH_AGGREGATE -> stream.withAggregate(add).map(ofRecord, type);
            case WITH_AGGREGATE_BY_KEY -> keyed.withAggregate(add).map(ofRecord, type);
            case SCAN_BY_KEY -> keyed.cumulative().scan(new Sum()).map(ofRecord, type);
        };
    }

    boolean isReadyMade() {
        return !loops() && this != SIDE_INPUT;
    }

    private boolean loops() {
        return this == LOOP || this == LOOP_WITH_TIMESTAMPS;
    }

    boolean emitsRecords() {
        return this != TOTAL && this != SUMS_BY_KEY && this != TOTALS_BY_KEY;
    }

    void check(Committed<Seen> committed, Input input) {
        List<Entry<Seen>> first = committed.entries(0);
        if (loops()) {
            checkRecords(
                    committed.entries().stream()
                            .sorted(Comparator.comparing(entry -> entry.value().round))
                            .toList(),
                    input);
            return;
        }
        if (this == TOTALS_BY_KEY) {
            assertThat(committed.entries())
                    .as("totals on the rank of their key")
                    .allMatch(
                            entry ->
                                    entry.subtask()
                                            == Kit.ownerOfKey(
                                                    (int) entry.value().value,
                                                    entry.parallelism()));
            checkSumsOfKeys(committed.entries(), input);
            return;
        }
        if (this != ORIGINS && this != SIDE_INPUT && emitsRecords()) {
            checkPairs(committed.entries(), input);
            return;
        }
        int mostRanks = first.stream().mapToInt(Entry::parallelism).max().orElseThrow();
        for (int other = 1; other < mostRanks; other++) {
            int rank = other;
            assertThat(committed.entries(rank).stream().map(Entry::value))
                    .as("rank %s beside rank 0", rank)
                    .isEqualTo(
                            first.stream()
                                    .filter(entry -> rank < entry.parallelism())
                                    .map(Entry::value)
                                    .toList());
        }
        List<Seen> seen = first.stream().map(Entry::value).toList();
        if (this == ORIGINS) {
            assertThat(seen)
                    .isSortedAccordingTo(
                            Comparator.comparing(Seen::round).thenComparing(Seen::rank));
            checkRecords(first, input);
        } else if (this == SIDE_INPUT) {
            int records = seen.size() - 1;
            checkEachRecordIsThere(first.subList(0, records), input);
            assertThat(seen.get(records))
                    .extracting(Seen::rank, Seen::value)
                    .containsExactly(AT_THE_END, (long) records);
        } else if (this == SUMS_BY_KEY) {
            checkSumsOfKeys(first, input);
        } else if (input.inEventTime()) {
            long[] sums =
                    input.windows().stream()
                            .mapToLong(window -> window.stream().mapToLong(Long::longValue).sum())
                            .toArray();
            Arrays.parallelPrefix(sums, Long::sum);
            assertThat(seen.stream().mapToLong(Seen::value).toArray()).isEqualTo(sums);
        } else {
            assertThat(seen).doesNotHaveDuplicates();
            assertThat(seen.get(seen.size() - 1).value)
                    .isEqualTo(input.values.stream().mapToLong(Long::longValue).sum());
        }
    }

    private long key(long value) {
        return this == WITH_AGGREGATE ? 0 : Kit.key(value);
    }

    private Map<Long, Long> sumsOfKeys(List<Long> values) {
        return values.stream().collect(toMap(this::key, value -> value, Long::sum));
    }

    /** Values are positive, so a key's later total is the greater one. */
    private void checkSumsOfKeys(List<Entry<Seen>> entries, Input input) {
        List<Seen> seen = entries.stream().map(Entry::value).toList();
        if (!input.inEventTime()) {
            Map<Long, Long> totals = new HashMap<>();
            seen.forEach(
                    each ->
                            totals.merge(
                                    each.value,
                                    each.sum,
                                    this == SUMS_BY_KEY ? Long::sum : Long::max));
            assertThat(totals).isEqualTo(sumsOfKeys(input.values));
            if (this == TOTALS_BY_KEY) {
                assertThat(seen).doesNotHaveDuplicates();
            }
            return;
        }
        List<Seen> expected = new ArrayList<>();
        Map<Long, Long> totals = new HashMap<>();
        for (List<Long> window : input.windows()) {
            sumsOfKeys(window)
                    .forEach(
                            (key, sum) ->
                                    expected.add(
                                            Seen.withSum(
                                                    key,
                                                    this == SUMS_BY_KEY
                                                            ? sum
                                                            : totals.merge(key, sum, Long::sum))));
        }
        assertSameInAnyOrder(seen, expected);
    }

    private void checkPairs(List<Entry<Seen>> entries, Input input) {
        checkEachRecordIsThere(entries, input);
        List<Seen> seen = entries.stream().map(Entry::value).toList();
        if (this == SCAN_BY_KEY) {
            Map<Long, Long> totals = new HashMap<>();
            for (Seen each : seen.stream().sorted(Comparator.comparing(Seen::sum)).toList()) {
                assertThat(each.sum)
                        .isEqualTo(totals.merge(key(each.value), each.value, Long::sum));
            }
        } else if (input.inEventTime()) {
            List<Seen> expected = new ArrayList<>();
            for (List<Long> window : input.windows()) {
                Map<Long, Long> sums = sumsOfKeys(window);
                window.forEach(value -> expected.add(Seen.withSum(value, sums.get(key(value)))));
            }
            assertSameInAnyOrder(seen, expected);
        } else {
            // Several rounds may have one sum.
            Map<Seen, Long> parts =
                    seen.stream()
                            .collect(
                                    toMap(
                                            each -> Seen.withSum(key(each.value), each.sum),
                                            Seen::value,
                                            Long::sum));
            parts.forEach(
                    (whole, sum) ->
                            assertThat(sum % whole.sum)
                                    .as("what the records of %s leave over", whole)
                                    .isZero());
        }
    }

    private static void assertSameInAnyOrder(List<Seen> seen, List<Seen> expected) {
        Comparator<Seen> order = Comparator.comparing(Seen::value).thenComparing(Seen::sum);
        assertThat(seen.stream().sorted(order)).isEqualTo(expected.stream().sorted(order).toList());
    }

    private void checkEachRecordIsThere(List<Entry<Seen>> entries, Input input) {
        assertThat(entries.stream().map(entry -> entry.value().value).sorted())
                .isEqualTo(
                        (input.inEventTime() ? Operator.flat(input.windows()) : input.values)
                                .stream().sorted().toList());
        if (this != LOOP && this != SIDE_INPUT) {
            assertThat(entries)
                    .as("records with their own timestamps")
                    .allMatch(
                            entry ->
                                    entry.timestamp()
                                            == RoundKind.timestampOf(entry.value().value));
        }
    }

    private void checkRecords(List<Entry<Seen>> entries, Input input) {
        checkEachRecordIsThere(entries, input);
        if (input.keyed) {
            assertThat(entries)
                    .as("records on the rank of their key")
                    .allMatch(
                            entry ->
                                    entry.value().rank
                                            == Kit.owner(entry.value().value, entry.parallelism()));
        }
        if (input.inEventTime()) {
            List<List<Long>> windows = input.windows();
            List<Long> ends = input.kind.windowEnds(List.of(input.values));
            assertThat(entries)
                    .as("one round for each window")
                    .allMatch(
                            entry ->
                                    windows.get((int) entry.value().round)
                                            .contains(entry.value().value));
            assertThat(entries)
                    .as("results at the end of their window")
                    .allMatch(
                            entry ->
                                    this != LOOP
                                            || entry.timestamp()
                                                    .equals(ends.get((int) entry.value().round)));
        } else if (!input.rescaled) {
            assertThat(
                            entries.stream()
                                    .map(Entry::value)
                                    .collect(
                                            groupingBy(
                                                    seen ->
                                                            List.of(
                                                                    Kit.script(seen.value),
                                                                    seen.rank),
                                                    mapping(
                                                            seen -> Kit.index(seen.value),
                                                            toList()))))
                    .allSatisfy((path, indexes) -> assertThat(indexes).isSorted());
        }
    }

    private record Sum() implements AggregateFunction<long[], long[], long[]> {
        @Override
        public long[] createAccumulator() {
            return new long[1];
        }

        @Override
        public long[] add(long[] record, long[] sum) {
            return merge(sum, record);
        }

        @Override
        public long[] merge(long[] left, long[] right) {
            left[0] += right[0];
            return left;
        }

        @Override
        public long[] getResult(long[] sum) {
            return sum.clone();
        }
    }

    private record SideEcho(Kit.Hook hook, SideInput<long[]> side, SideInput<Long> set)
            implements CollectiveFunction<long[], Seen> {
        private static ValueState<Long> count(RoundContext context) throws IOException {
            ValueState<Long> count =
                    context.rankState(new ValueStateDescriptor<>("count", Types.LONG), Long::sum);
            count.update(Objects.requireNonNullElse(count.value(), 0L));
            return count;
        }

        @Override
        public void process(Iterable<long[]> records, RoundContext context, Collector<Seen> out)
                throws IOException {
            assertThat(context.sideInput(set)).containsExactly(3L, 1L, 2L);
            count(context).update(count(context).value() + context.recordCount());
            hook.run();
            for (Timestamped<long[]> record : context.timestamped(context.sideInput(side))) {
                long error = record.timestamp() - RoundKind.timestampOf(record.value()[0]);
                out.collect(new Seen(context.round(), 0, record.value()[0] + error));
            }
        }

        @Override
        public void endInput(RoundContext context, Collector<Seen> out) throws IOException {
            process(List.of(), context, out);
            long all = context.communicator().allReduce(count(context).value(), Ops.sum());
            out.collect(new Seen(context.round(), AT_THE_END, all));
        }
    }

    private record SummingLoop(Kit.Hook hook, boolean keepsTimestamps)
            implements IterationFunction<long[], Long, Seen> {
        private static long total(Iterable<long[]> records, RoundContext context) {
            long own = 0;
            for (long[] record : records) {
                own += record[0];
            }
            return context.communicator().allReduce(own, Ops.sum());
        }

        @Override
        public Long initialize(Iterable<long[]> records, RoundContext context) {
            return 0L;
        }

        @Override
        public Long step(Long state, Iterable<long[]> records, RoundContext context) {
            hook.run();
            return state + total(records, context);
        }

        @Override
        public boolean isConverged(Long state) {
            return false;
        }

        @Override
        public void finish(
                Long state, Iterable<long[]> records, RoundContext context, Collector<Seen> out) {
            long error = state - STEPS * total(records, context);
            for (Timestamped<long[]> record : context.timestamped(records)) {
                if (keepsTimestamps) {
                    context.setTimestamp(record.timestamp());
                }
                out.collect(
                        new Seen(
                                context.round(),
                                context.communicator().rank(),
                                record.value()[0] + error));
            }
        }
    }
}
