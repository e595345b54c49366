package io.flinkcollectives.it.operators;

import io.flinkcollectives.Communicator;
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
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.flink.api.common.TaskInfo;
import org.apache.flink.api.common.functions.RichFilterFunction;
import org.apache.flink.api.common.state.MapStateDescriptor;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.AllWindowedStream;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.DataStreamUtils;
import org.apache.flink.streaming.api.datastream.KeyedStream;
import org.apache.flink.streaming.api.functions.KeyedProcessFunction;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.streaming.api.functions.co.BroadcastProcessFunction;
import org.apache.flink.streaming.api.windowing.assigners.GlobalWindows;
import org.apache.flink.streaming.api.windowing.assigners.SlidingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.assigners.TumblingEventTimeWindows;
import org.apache.flink.streaming.api.windowing.triggers.PurgingTrigger;
import org.apache.flink.streaming.api.windowing.triggers.Trigger;
import org.apache.flink.streaming.api.windowing.windows.GlobalWindow;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;

/** A computation written twice: with a collective, and with Flink's own operators. */
enum Twin {
    WINDOW_SUM,
    WINDOW_RECORDS,
    WINDOW_SUM_BY_KEY,
    WINDOW_SUM_BY_PARTITION,
    /** Counts a window's keys in a loop, as the sum of each rank's own. */
    WINDOW_KEYS,
    WINDOW_SLIDING_SUM,
    WINDOW_SLIDING_SUM_BY_KEY,
    /** Emits each empty window's last millisecond, negated. */
    WINDOW_SUM_OR_SILENCE,
    /** Flink's windows read what a collective has moved. */
    WINDOWS_AFTER_ROUTING,
    /** Its collective's input ends early, and its results join windows that go on. */
    WINDOW_SUM_OF_A_BRIEF_INPUT,
    WHOLE_SUM,
    WHOLE_SUM_BY_KEY,
    RUNNING_TOTAL,
    NUMBERING,
    ROUTING,
    /** Flink's keyed state takes the collective's output where it is. */
    NUMBERING_BY_KEY,
    WINDOW_KEYED_REDUCE,
    WINDOW_SLIDING_KEYED_ALL_REDUCE,
    WINDOW_WITH_AGGREGATE,
    WINDOW_KEYED_WITH_AGGREGATE,
    WHOLE_KEYED_REDUCE,
    WHOLE_KEYED_WITH_AGGREGATE,
    RUNNING_KEYED_TOTAL,
    NUMBERING_BY_KEYED_SCAN,
    /** Emits the records of its side input, which is what a broadcast stream gives Flink's. */
    SIDE_RECORDS,
    /** Adds the sum of a set, which ends early, to each window's. */
    WINDOW_SUM_WITH_A_BRIEF_SET,
    WHOLE_SUM_AT_END_INPUT,
    TIMESTAMPS_OF_A_FUNCTION;

    /** The lengths of the brief input's scripts. */
    static final long[] BRIEF_LENGTHS = {30, 20};

    /** In the name of each task that ends before the rest of the job. */
    static final String BRIEF = "brief";

    /** What the two forms of a twin are built from. Each operator's uid starts with the name. */
    record Setting(
            String name,
            DataStream<Long> input,
            DataStream<Long> briefInput,
            Rounds<? super Long> anyRounds,
            Duration size,
            Duration slide,
            Duration offset) {
        Rounds<Object> sliding() {
            return Rounds.sliding(size, slide, offset);
        }

        SlidingEventTimeWindows slidingWindows() {
            return SlidingEventTimeWindows.of(size, slide, offset);
        }

        Rounds<Object> eventTime() {
            return Rounds.eventTime(size, offset);
        }

        TumblingEventTimeWindows windows() {
            return TumblingEventTimeWindows.of(size, offset);
        }

        AllWindowedStream<Long, TimeWindow> inWindows() {
            return input.windowAll(windows());
        }

        KeyedStream<Long, Integer> byKey() {
            return input.keyBy(Kit::key, Types.INT);
        }

        DataStream<Long> sumWithInput(DataStream<Long> more, String uid) {
            return input.union(more).windowAll(windows()).reduce(Long::sum).uid(uid);
        }
    }

    boolean isWindowed() {
        return name().startsWith("WINDOW_");
    }

    /** Tells whether pending records hold its watermark back. */
    boolean keepsTimestamps() {
        return this == WINDOW_RECORDS
                || this == WINDOWS_AFTER_ROUTING
                || this == ROUTING
                || this == TIMESTAMPS_OF_A_FUNCTION
                || name().endsWith("WITH_AGGREGATE")
                || name().startsWith("NUMBERING");
    }

    boolean runsOnTheShuffleRoute() {
        return switch (this) {
            case WHOLE_SUM_BY_KEY, SIDE_RECORDS, WHOLE_SUM_AT_END_INPUT, TIMESTAMPS_OF_A_FUNCTION ->
                    false;
            default -> !isWindowed();
        };
    }

    DataStream<Long> collective(Setting setting) {
        String uid = setting.name + "-collective";
        CollectiveStream<Long> windows = Collectives.on(setting.input, setting.eventTime());
        CollectiveStream<Long> rounds = Collectives.on(setting.input, setting.anyRounds);
        return switch (this) {
            case WINDOW_SUM -> windows.reduce(Ops.sum(), 0).uid(uid);
            case WINDOW_RECORDS -> windows.gather(0).uid(uid);
            case WINDOW_SLIDING_SUM ->
                    Collectives.on(setting.input, setting.sliding()).reduce(Ops.sum(), 0).uid(uid);
            case WINDOW_SLIDING_SUM_BY_KEY ->
                    sumByKey(Collectives.on(setting.byKey(), setting.sliding()), uid);
            case WINDOW_SUM_OR_SILENCE ->
                    Collectives.on(setting.input, setting.eventTime().includingEmpty())
                            .process(Twin::sumOrSilence, Types.LONG)
                            .uid(uid);
            case WINDOWS_AFTER_ROUTING ->
                    rounds.allToAll((value, ranks) -> Kit.key(value) % ranks)
                            .uid(uid)
                            .windowAll(setting.windows())
                            .reduce(Long::sum)
                            .uid(uid + "-sum");
            case WINDOW_SUM_BY_KEY ->
                    sumByKey(Collectives.on(setting.byKey(), setting.eventTime()), uid);
            case WINDOW_SUM_BY_PARTITION ->
                    sumByKey(
                            Collectives.on(
                                    setting.input.partitionCustom(
                                            (Integer key, int ranks) -> key % ranks, Kit::key),
                                    setting.eventTime()),
                            uid);
            case WINDOW_KEYS ->
                    Collectives.on(setting.byKey(), setting.eventTime())
                            .iterate(3, new CountKeys())
                            .uid(uid);
            case WINDOW_SUM_OF_A_BRIEF_INPUT ->
                    setting.sumWithInput(
                            Collectives.on(setting.briefInput, setting.eventTime())
                                    .reduce(Long::sum, 0)
                                    .name(BRIEF)
                                    .uid(uid),
                            uid + "-sum");
            case WHOLE_SUM ->
                    Collectives.on(setting.input, Rounds.endOfInput())
                            .reduce(Long::sum, 0)
                            .uid(uid);
            case WHOLE_SUM_BY_KEY ->
                    sumByKey(Collectives.on(setting.byKey(), Rounds.endOfInput()), uid);
            case RUNNING_TOTAL -> rounds.cumulative().allReduce(Ops.sum()).uid(uid);
            case NUMBERING ->
                    Collectives.on(setting.input.map(value -> 1L, Types.LONG), setting.anyRounds)
                            .cumulative()
                            .scan(Long::sum)
                            .uid(uid);
            case ROUTING -> rounds.allToAll((value, ranks) -> Kit.key(value) % ranks).uid(uid);
            case NUMBERING_BY_KEY ->
                    number(
                            DataStreamUtils.reinterpretAsKeyedStream(
                                    Collectives.on(
                                                    setting.input
                                                            .map(Twin::firstOfItsKey, Types.LONG)
                                                            .keyBy(Twin::keyOfNumber, Types.INT),
                                                    setting.anyRounds)
                                            .barrier()
                                            .uid(uid),
                                    Twin::keyOfNumber,
                                    Types.INT),
                            uid + "-number");
            case WINDOW_KEYED_REDUCE -> sums(keyed(windows).reduce(Long::sum).uid(uid));
            case WINDOW_SLIDING_KEYED_ALL_REDUCE ->
                    sums(
                            keyed(Collectives.on(setting.input, setting.sliding()))
                                    .allReduce(Long::sum)
                                    .uid(uid)
                                    .filter(new OneCopy()));
            case WINDOW_WITH_AGGREGATE -> rests(windows.withAggregate(Long::sum).uid(uid));
            case WINDOW_KEYED_WITH_AGGREGATE ->
                    rests(keyed(windows).withAggregate(Long::sum).uid(uid));
            case WHOLE_KEYED_REDUCE ->
                    sums(
                            keyed(Collectives.on(setting.input, Rounds.endOfInput()))
                                    .reduce(Long::sum)
                                    .uid(uid));
            case WHOLE_KEYED_WITH_AGGREGATE ->
                    rests(
                            keyed(Collectives.on(setting.input, Rounds.endOfInput()))
                                    .withAggregate(Long::sum)
                                    .uid(uid));
            case RUNNING_KEYED_TOTAL -> sums(numbers(setting).reduce(Twin::addNumbers).uid(uid));
            case NUMBERING_BY_KEYED_SCAN -> numbers(setting).scan(Twin::addNumbers).uid(uid);
            case SIDE_RECORDS -> {
                SideInput<Long> side = SideInput.of(setting.input);
                // In a later task, the input ends only once the side input has.
                yield Collectives.on(
                                setting.input.filter(value -> true).startNewChain(),
                                setting.anyRounds)
                        .withBroadcast(side)
                        .process(new SideRecords(side))
                        .uid(uid);
            }
            case WINDOW_SUM_WITH_A_BRIEF_SET -> {
                SideInput<Long> set = SideInput.of(setting.briefInput);
                yield windows.withBroadcastSet(set)
                        .<Long>process(
                                (records, context, out) -> {
                                    long sum =
                                            context.communicator()
                                                    .allReduce(sum(records), Ops.sum());
                                    if (context.communicator().rank() == 0) {
                                        out.collect(sum + sum(context.sideInput(set)));
                                    }
                                },
                                Types.LONG)
                        .uid(uid);
            }
            case WHOLE_SUM_AT_END_INPUT -> rounds.process(new SumAtEndInput()).uid(uid);
            case TIMESTAMPS_OF_A_FUNCTION ->
                    rounds.keepingTimestamps()
                            .<Long>process(
                                    (records, context, out) -> {
                                        for (Timestamped<Long> record :
                                                context.timestamped(records)) {
                                            context.setTimestamp(record.timestamp());
                                            out.collect(record.value() ^ record.timestamp());
                                        }
                                    },
                                    Types.LONG)
                            .uid(uid);
        };
    }

    DataStream<Long> plain(Setting setting) {
        String uid = setting.name + "-plain";
        return switch (this) {
            case WINDOW_SUM, WINDOWS_AFTER_ROUTING ->
                    setting.inWindows().reduce(Long::sum).uid(uid);
            case WINDOW_SLIDING_SUM ->
                    setting.input.windowAll(setting.slidingWindows()).reduce(Long::sum).uid(uid);
            case WINDOW_WITH_AGGREGATE ->
                    setting.inWindows()
                            .<Long>apply(
                                    (window, records, out) -> emitRests(records, out), Types.LONG)
                            .uid(uid);
            case WINDOW_KEYED_WITH_AGGREGATE ->
                    setting.byKey()
                            .window(setting.windows())
                            .<Long>apply(
                                    (key, window, records, out) -> emitRests(records, out),
                                    Types.LONG)
                            .uid(uid);
            case WHOLE_KEYED_WITH_AGGREGATE ->
                    setting.byKey()
                            .window(GlobalWindows.create())
                            .trigger(atTheEnd())
                            .<Long>apply(
                                    (key, window, records, out) -> emitRests(records, out),
                                    Types.LONG)
                            .uid(uid);
            case WINDOW_SLIDING_SUM_BY_KEY, WINDOW_SLIDING_KEYED_ALL_REDUCE ->
                    setting.byKey().window(setting.slidingWindows()).reduce(Long::sum).uid(uid);
            case WINDOW_SUM_OR_SILENCE ->
                    setting.inWindows()
                            .reduce(Long::sum)
                            .uid(uid)
                            .keyBy(sum -> 0, Types.INT)
                            .process(new FillGaps(setting.size.toMillis()))
                            .uid(uid + "-gaps");
            case WINDOW_RECORDS ->
                    setting.inWindows()
                            .<Long>apply(
                                    (window, records, out) -> records.forEach(out::collect),
                                    Types.LONG)
                            .uid(uid);
            case WINDOW_SUM_BY_KEY, WINDOW_SUM_BY_PARTITION, WINDOW_KEYED_REDUCE ->
                    setting.byKey().window(setting.windows()).reduce(Long::sum).uid(uid);
            case WINDOW_KEYS ->
                    setting.inWindows()
                            .<Long>apply(
                                    (window, records, out) -> out.collect(countKeys(records)),
                                    Types.LONG)
                            .uid(uid);
            case WINDOW_SUM_OF_A_BRIEF_INPUT ->
                    setting.sumWithInput(
                            setting.briefInput
                                    .windowAll(setting.windows())
                                    .reduce(Long::sum)
                                    .name(BRIEF)
                                    .uid(uid),
                            uid + "-sum");
            case SIDE_RECORDS ->
                    setting.input
                            .connect(setting.input.broadcast(new MapStateDescriptor<?, ?>[0]))
                            .process(new BroadcastRecords())
                            .uid(uid);
            case WINDOW_SUM_WITH_A_BRIEF_SET -> {
                long set = sum(Operator.flat(RoundKind.input(BRIEF_LENGTHS)));
                yield setting.inWindows()
                        .reduce(Long::sum)
                        .uid(uid)
                        .map(sum -> sum + set, Types.LONG)
                        .forceNonParallel();
            }
            case TIMESTAMPS_OF_A_FUNCTION -> setting.input.process(new WithTimestamp());
            case WHOLE_SUM, WHOLE_SUM_AT_END_INPUT ->
                    setting.input
                            .windowAll(GlobalWindows.create())
                            .trigger(atTheEnd())
                            .reduce(Long::sum)
                            .uid(uid);
            case WHOLE_SUM_BY_KEY, WHOLE_KEYED_REDUCE ->
                    setting.byKey()
                            .window(GlobalWindows.create())
                            .trigger(atTheEnd())
                            .reduce(Long::sum)
                            .uid(uid);
            case RUNNING_TOTAL ->
                    setting.input.keyBy(value -> 0, Types.INT).reduce(Long::sum).uid(uid);
            case NUMBERING ->
                    number(
                            setting.input
                                    .map(value -> 1L, Types.LONG)
                                    .keyBy(Twin::keyOfNumber, Types.INT),
                            uid);
            case ROUTING ->
                    setting.input
                            .partitionCustom((Integer key, int ranks) -> key % ranks, Kit::key)
                            .map(value -> value, Types.LONG);
            case NUMBERING_BY_KEY, NUMBERING_BY_KEYED_SCAN, RUNNING_KEYED_TOTAL ->
                    number(
                            setting.input
                                    .map(Twin::firstOfItsKey, Types.LONG)
                                    .keyBy(Twin::keyOfNumber, Types.INT),
                            uid);
        };
    }

    /** Returns what the two forms must agree on once all that is pending has run. */
    List<?> outcome(Committed<Long> committed, Duration size, Duration offset) {
        Stream<Entry<Long>> entries = committed.entries().stream();
        return switch (this) {
            case RUNNING_TOTAL ->
                    entries.map(Entry::value).reduce((earlier, later) -> later).stream().toList();
            case RUNNING_KEYED_TOTAL ->
                    entries
                            .map(Entry::value)
                            .collect(
                                    Collectors.toMap(
                                            Twin::keyOfNumber, number -> number, Long::max))
                            .values()
                            .stream()
                            .sorted()
                            .toList();
            // Flink stamps these with the end of time, and we with the latest record's.
            case WHOLE_SUM, WHOLE_SUM_BY_KEY, WHOLE_KEYED_REDUCE, WHOLE_KEYED_WITH_AGGREGATE ->
                    entries.map(Entry::value).sorted().toList();
            case WHOLE_SUM_AT_END_INPUT, SIDE_RECORDS ->
                    entries.map(Entry::value).sorted().toList();
            // Which record gets which number depends on their order.
            case NUMBERING, NUMBERING_BY_KEY, NUMBERING_BY_KEYED_SCAN ->
                    List.of(
                            entries.map(Entry::value).sorted().toList(),
                            committed.entries().stream().map(Entry::timestamp).sorted().toList());
            // Flink stamps these with their window's end, and we keep their own.
            case WINDOW_RECORDS, WINDOW_WITH_AGGREGATE, WINDOW_KEYED_WITH_AGGREGATE ->
                    entries.map(
                                    entry ->
                                            TimeWindow.getWindowStartWithOffset(
                                                            entry.timestamp(),
                                                            offset.toMillis(),
                                                            size.toMillis())
                                                    + ": "
                                                    + entry.value())
                            .sorted()
                            .toList();
            // The plain form learns of silence only from the next record.
            case WINDOW_SUM_OR_SILENCE -> {
                long last =
                        entries.filter(entry -> entry.value() > 0)
                                .mapToLong(Entry::timestamp)
                                .max()
                                .orElse(0);
                yield committed.entries().stream()
                        .map(Entry::value)
                        .filter(value -> -value < last)
                        .sorted()
                        .toList();
            }
            default ->
                    entries.map(entry -> entry.timestamp() + ": " + entry.value())
                            .sorted()
                            .toList();
        };
    }

    /** Purges, so that a job that resumes after a drain does not count those records again. */
    private static Trigger<Object, GlobalWindow> atTheEnd() {
        return PurgingTrigger.of(GlobalWindows.createWithEndOfStreamTrigger().getDefaultTrigger());
    }

    /** A number has its key in the upper half, and counts in the lower. */
    private static long firstOfItsKey(long value) {
        return (long) Kit.key(value) << 32 | 1;
    }

    private static int keyOfNumber(long number) {
        return (int) (number >> 32);
    }

    private static long addNumbers(long left, long right) {
        return left + (int) right;
    }

    private static KeyedCollectiveStream<Integer, Long> numbers(Setting setting) {
        return Collectives.on(setting.input.map(Twin::firstOfItsKey, Types.LONG), setting.anyRounds)
                .byKey(Twin::keyOfNumber, Types.INT)
                .cumulative();
    }

    private static KeyedCollectiveStream<Integer, Long> keyed(CollectiveStream<Long> stream) {
        return stream.byKey(Kit::key, Types.INT);
    }

    private static DataStream<Long> sums(DataStream<Tuple2<Integer, Long>> byKey) {
        return byKey.map(sum -> sum.f1, Types.LONG);
    }

    /** Gives for each record the sum of the others. */
    private static DataStream<Long> rests(DataStream<Tuple2<Long, Long>> withSums) {
        return withSums.map(pair -> pair.f1 - pair.f0, Types.LONG);
    }

    private static long sum(Iterable<Long> records) {
        long sum = 0;
        for (long value : records) {
            sum += value;
        }
        return sum;
    }

    private record SideRecords(SideInput<Long> side) implements CollectiveFunction<Long, Long> {
        @Override
        public void process(Iterable<Long> records, RoundContext context, Collector<Long> out) {
            Communicator world = context.communicator();
            for (long value : context.sideInput(side)) {
                if (Kit.key(value) % world.size() == world.rank()) {
                    out.collect(value);
                }
            }
        }

        @Override
        public void endInput(RoundContext context, Collector<Long> out) {
            process(List.of(), context, out);
        }
    }

    private static final class BroadcastRecords extends BroadcastProcessFunction<Long, Long, Long> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processElement(Long value, ReadOnlyContext context, Collector<Long> out) {}

        @Override
        public void processBroadcastElement(
                Long value,
                BroadcastProcessFunction<Long, Long, Long>.Context context,
                Collector<Long> out) {
            TaskInfo task = getRuntimeContext().getTaskInfo();
            if (Kit.key(value) % task.getNumberOfParallelSubtasks()
                    == task.getIndexOfThisSubtask()) {
                out.collect(value);
            }
        }
    }

    private static final class WithTimestamp extends ProcessFunction<Long, Long> {
        private static final long serialVersionUID = 1L;

        @Override
        public void processElement(
                Long value, ProcessFunction<Long, Long>.Context context, Collector<Long> out) {
            out.collect(value ^ context.timestamp());
        }
    }

    private static final class SumAtEndInput implements CollectiveFunction<Long, Long> {
        private static final long serialVersionUID = 1L;

        private final ValueStateDescriptor<Long> own =
                new ValueStateDescriptor<>("sum", Types.LONG);

        @Override
        public void process(Iterable<Long> records, RoundContext context, Collector<Long> out)
                throws IOException {
            ValueState<Long> sum = context.rankState(own, Long::sum);
            sum.update(Objects.requireNonNullElse(sum.value(), 0L) + sum(records));
        }

        @Override
        public void endInput(RoundContext context, Collector<Long> out) throws IOException {
            ValueState<Long> sum = context.rankState(own, Long::sum);
            long all =
                    context.communicator()
                            .allReduce(Objects.requireNonNullElse(sum.value(), 0L), Ops.sum());
            sum.clear();
            if (context.communicator().rank() == 0) {
                out.collect(all);
            }
        }
    }

    private static void emitRests(Iterable<Long> records, Collector<Long> out) {
        long sum = sum(records);
        for (long value : records) {
            out.collect(sum - value);
        }
    }

    /** Keeps one of all ranks' results for a key, and not always the same rank's. */
    private static final class OneCopy extends RichFilterFunction<Tuple2<Integer, Long>> {
        private static final long serialVersionUID = 1L;

        @Override
        public boolean filter(Tuple2<Integer, Long> sum) {
            TaskInfo task = getRuntimeContext().getTaskInfo();
            return sum.f0 % task.getNumberOfParallelSubtasks() == task.getIndexOfThisSubtask();
        }
    }

    private static DataStream<Long> number(KeyedStream<Long, Integer> firsts, String uid) {
        return firsts.reduce((last, next) -> last + 1).uid(uid);
    }

    private static DataStream<Long> sumByKey(CollectiveStream<Long> stream, String uid) {
        return stream.process(
                        (records, context, out) -> {
                            Map<Integer, Long> sums = new HashMap<>();
                            records.forEach(value -> sums.merge(Kit.key(value), value, Long::sum));
                            sums.values().forEach(out::collect);
                        },
                        Types.LONG)
                .uid(uid);
    }

    private static void sumOrSilence(
            Iterable<Long> records, RoundContext context, Collector<Long> out) {
        long own = 0;
        for (long value : records) {
            own += value;
        }
        long sum = context.communicator().allReduce(own, Ops.sum());
        if (context.communicator().rank() == 0) {
            out.collect(sum > 0 ? sum : -context.window().orElseThrow().maxTimestamp());
        }
    }

    private static final class FillGaps extends KeyedProcessFunction<Integer, Long, Long> {
        private static final long serialVersionUID = 1L;
        private final long size;

        FillGaps(long size) {
            this.size = size;
        }

        @Override
        public void processElement(
                Long sum,
                KeyedProcessFunction<Integer, Long, Long>.Context context,
                Collector<Long> out)
                throws IOException {
            ValueState<Long> latest =
                    getRuntimeContext().getState(new ValueStateDescriptor<>("latest", Types.LONG));
            long now = context.timestamp();
            long before = latest.value() == null ? now : latest.value();
            for (long end = before + size; end < now; end += size) {
                out.collect(-end);
            }
            latest.update(Math.max(before, now));
            out.collect(sum);
        }
    }

    private static long countKeys(Iterable<Long> records) {
        Set<Integer> keys = new HashSet<>();
        records.forEach(value -> keys.add(Kit.key(value)));
        return keys.size();
    }

    /** Each step counts again. So does the end, as a drain may leave no time for a step. */
    private static final class CountKeys implements IterationFunction<Long, Long, Long> {
        private static final long serialVersionUID = 1L;

        @Override
        public Long initialize(Iterable<Long> records, RoundContext context) {
            return 0L;
        }

        @Override
        public Long step(Long most, Iterable<Long> records, RoundContext context) {
            return Math.max(most, context.communicator().allReduce(countKeys(records), Ops.sum()));
        }

        @Override
        public boolean isConverged(Long most) {
            return false;
        }

        @Override
        public void finish(
                Long most, Iterable<Long> records, RoundContext context, Collector<Long> out) {
            long keys = step(most, records, context);
            if (context.communicator().rank() == 0) {
                out.collect(keys);
            }
        }
    }
}
