package io.flinkcollectives.it.operators;

import io.flinkcollectives.Ops;
import io.flinkcollectives.Topology;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.KeyedCollectiveStream;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.SideInput;
import io.flinkcollectives.streaming.Timestamped;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.Partitioner;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;

/** Every operator, as a job builds it and as a sequential program computes it. */
enum Operator {
    ALL_REDUCE,
    REDUCE,
    ALL_REDUCE_AGGREGATE,
    REDUCE_AGGREGATE,
    CUMULATIVE_ALL_REDUCE,
    CUMULATIVE_REDUCE,
    SCAN,
    EXCLUSIVE_SCAN,
    SCAN_AGGREGATE,
    EXCLUSIVE_SCAN_AGGREGATE,
    CUMULATIVE_SCAN,
    CUMULATIVE_EXCLUSIVE_SCAN,
    BROADCAST,
    GATHER,
    SCATTER,
    ALL_GATHER,
    ALL_TO_ALL,
    BARRIER,
    NEIGHBOR_ALL_GATHER,
    NEIGHBOR_ALL_TO_ALL,
    PRE_AGGREGATE,
    WITH_ORIGIN,
    PROCESS,
    ITERATE,
    WITH_AGGREGATE,
    WITH_AGGREGATE_FUNCTION,
    CUMULATIVE_WITH_AGGREGATE,
    ALL_REDUCE_BY_KEY,
    REDUCE_BY_KEY,
    ALL_REDUCE_AGGREGATE_BY_KEY,
    REDUCE_AGGREGATE_BY_KEY,
    CUMULATIVE_ALL_REDUCE_BY_KEY,
    CUMULATIVE_REDUCE_BY_KEY,
    WITH_AGGREGATE_BY_KEY,
    WITH_AGGREGATE_FUNCTION_BY_KEY,
    CUMULATIVE_WITH_AGGREGATE_BY_KEY,
    SCAN_BY_KEY,
    SCAN_AGGREGATE_BY_KEY,
    CUMULATIVE_SCAN_BY_KEY,
    SIDE_INPUTS,
    ITERATE_WITH_SET,
    TIMESTAMPS_AND_END;

    /** The timestamp of what {@link #TIMESTAMPS_AND_END} emits at the end. */
    private static final long END = 1L << 40;

    private static final long INITIAL = Kit.value(9, 9);
    private static final int STEPS = 3;

    boolean isReadyMade() {
        return switch (this) {
            case PROCESS, ITERATE, SIDE_INPUTS, ITERATE_WITH_SET, TIMESTAMPS_AND_END -> false;
            default -> true;
        };
    }

    /**
     * Tells whether it has a fold for each key. Without {@code byKey}, all records have one key.
     */
    boolean foldsKeys() {
        return name().endsWith("BY_KEY") || name().contains("WITH_AGGREGATE");
    }

    /** Tells whether only some of the default suite's jobs have it, to save time. */
    boolean takesTurns() {
        return foldsKeys()
                || this == SIDE_INPUTS
                || this == ITERATE_WITH_SET
                || this == TIMESTAMPS_AND_END;
    }

    /** Tells whether it emits a round's keys, whose order is not promised. */
    boolean emitsKeys() {
        return foldsKeys() && name().contains("REDUCE");
    }

    /** Sorts each rank's results by key where their order is free. A key's rounds stay in order. */
    List<List<Long>> inPromisedOrder(List<List<Long>> byRank) {
        Comparator<Long> order = Comparator.comparingLong(result -> emitsKeys() ? result & 7 : 0);
        return byRank.stream().map(results -> results.stream().sorted(order).toList()).toList();
    }

    /** Has so few values that they meet in small rounds too. */
    private int key(long value) {
        return name().endsWith("BY_KEY") ? Math.floorMod(Kit.key(value), 5) : 0;
    }

    private static long keyAndFold(int key, long fold) {
        return (Long.rotateLeft(fold, 3) & ~7) | key;
    }

    /** Unlike a sum, it changes if the two are swapped. */
    private static long pair(long value, long fold) {
        return 31 * value + fold;
    }

    /** Tells whether it runs the hook. */
    boolean callsUserCode() {
        return switch (this) {
            case BROADCAST,
                    GATHER,
                    SCATTER,
                    ALL_GATHER,
                    BARRIER,
                    NEIGHBOR_ALL_GATHER,
                    WITH_ORIGIN ->
                    false;
            default -> true;
        };
    }

    private static int root(int size) {
        return size / 2;
    }

    private static int destination(long value, int destinations) {
        return Math.floorMod(value >> 33, destinations);
    }

    <T> DataStream<Long> build(CollectiveStream<T> stream, Kit<T> kit, int size, Kit.Hook hook) {
        ReduceFunction<T> op = kit.op(hook);
        Compose<T> aggregate = new Compose<>(kit, hook);
        Partitioner<T> partitioner =
                (record, destinations) -> {
                    hook.run();
                    return destination(kit.unwrap().apply(record), destinations);
                };
        KeyedCollectiveStream<Integer, T> all =
                stream.byKey(
                        record -> {
                            hook.run();
                            return key(kit.unwrap().apply(record));
                        },
                        Types.INT);
        KeyedCollectiveStream<Integer, T> keyed = isCumulative() ? all.cumulative() : all;
        return switch (this) {
            case ALL_REDUCE -> longs(stream.allReduce(op), kit);
            case REDUCE -> longs(stream.reduce(op, root(size)), kit);
            case ALL_REDUCE_AGGREGATE -> stream.allReduce(aggregate);
            case REDUCE_AGGREGATE -> stream.reduce(aggregate, root(size));
            case CUMULATIVE_ALL_REDUCE -> longs(stream.cumulative().allReduce(op), kit);
            case CUMULATIVE_REDUCE -> longs(stream.cumulative().reduce(op, root(size)), kit);
            case SCAN -> longs(stream.scan(op), kit);
            case EXCLUSIVE_SCAN -> longs(stream.exclusiveScan(kit.wrap().apply(INITIAL), op), kit);
            case SCAN_AGGREGATE ->
                    stream.scan(aggregate)
                            .map(pair -> kit.unwrap().apply(pair.f0) ^ pair.f1, Types.LONG);
            case EXCLUSIVE_SCAN_AGGREGATE ->
                    stream.exclusiveScan(aggregate)
                            .map(pair -> kit.unwrap().apply(pair.f0) ^ pair.f1, Types.LONG);
            case CUMULATIVE_SCAN -> longs(stream.cumulative().scan(op), kit);
            case CUMULATIVE_EXCLUSIVE_SCAN ->
                    longs(stream.cumulative().exclusiveScan(kit.wrap().apply(INITIAL), op), kit);
            case BROADCAST -> longs(stream.broadcast(root(size)), kit);
            case GATHER -> longs(stream.gather(root(size)), kit);
            case SCATTER -> longs(stream.scatter(root(size)), kit);
            case ALL_GATHER -> longs(stream.allGather(), kit);
            case ALL_TO_ALL -> longs(stream.allToAll(partitioner), kit);
            case BARRIER -> longs(stream.barrier(), kit);
            case NEIGHBOR_ALL_GATHER -> longs(stream.neighborAllGather(Topology::ring), kit);
            case NEIGHBOR_ALL_TO_ALL ->
                    longs(stream.neighborAllToAll(Topology::cartesian, partitioner), kit);
            case PRE_AGGREGATE -> stream.preAggregate(aggregate).allGather();
            case WITH_ORIGIN ->
                    stream.withOrigin()
                            .gather(0)
                            .map(
                                    ranked ->
                                            kit.unwrap().apply(ranked.value)
                                                    + 7 * ranked.round
                                                    + 1000L * ranked.rank,
                                    Types.LONG);
            case PROCESS -> stream.process(new Stateful<>(kit, hook));
            case ITERATE -> stream.iterate(STEPS, new Loop<>(kit, hook, null));
            case SIDE_INPUTS -> {
                // In one chain, the news have all arrived when the set ends.
                DataStream<T> gathered = stream.gather(root(size));
                SideInput<T> set = SideInput.of(gathered);
                SideInput<T> news = SideInput.of(gathered.filter(record -> true));
                yield stream.withBroadcast(news)
                        .withBroadcastSet(set)
                        .process(
                                (records, context, out) -> {
                                    out.collect(foldAll(records, kit, context));
                                    hook.run();
                                    out.collect(fold(context.sideInput(news), kit));
                                    out.collect(fold(context.sideInput(set), kit));
                                },
                                Types.LONG);
            }
            case ITERATE_WITH_SET -> {
                SideInput<T> set = SideInput.of(stream.gather(root(size)));
                yield stream.withBroadcastSet(set).iterate(STEPS, new Loop<>(kit, hook, set));
            }
            case TIMESTAMPS_AND_END -> stream.keepingTimestamps().process(new Echo<>(kit, hook));
            case WITH_AGGREGATE -> pairs(stream.withAggregate(op), kit, kit);
            case WITH_AGGREGATE_FUNCTION -> pairs(stream.withAggregate(aggregate), kit, Kit.LONG);
            case CUMULATIVE_WITH_AGGREGATE ->
                    pairs(stream.cumulative().withAggregate(op), kit, kit);
            case ALL_REDUCE_BY_KEY, CUMULATIVE_ALL_REDUCE_BY_KEY -> keys(keyed.allReduce(op), kit);
            case REDUCE_BY_KEY, CUMULATIVE_REDUCE_BY_KEY -> keys(keyed.reduce(op), kit);
            case ALL_REDUCE_AGGREGATE_BY_KEY -> keys(keyed.allReduce(aggregate), Kit.LONG);
            case REDUCE_AGGREGATE_BY_KEY -> keys(keyed.reduce(aggregate), Kit.LONG);
            case WITH_AGGREGATE_BY_KEY, CUMULATIVE_WITH_AGGREGATE_BY_KEY ->
                    pairs(keyed.withAggregate(op), kit, kit);
            case WITH_AGGREGATE_FUNCTION_BY_KEY ->
                    pairs(keyed.withAggregate(aggregate), kit, Kit.LONG);
            case SCAN_BY_KEY, CUMULATIVE_SCAN_BY_KEY -> longs(keyed.scan(op), kit);
            case SCAN_AGGREGATE_BY_KEY -> pairs(keyed.scan(aggregate), kit, Kit.LONG);
        };
    }

    private boolean isCumulative() {
        return name().startsWith("CUMULATIVE") || this == PROCESS;
    }

    private static <T> DataStream<Long> longs(DataStream<T> results, Kit<T> kit) {
        return results.map(record -> consume(record, kit), Types.LONG);
    }

    private static <R> DataStream<Long> keys(DataStream<Tuple2<Integer, R>> results, Kit<R> kit) {
        return results.map(each -> keyAndFold(each.f0, consume(each.f1, kit)), Types.LONG);
    }

    private static <T, R> DataStream<Long> pairs(
            DataStream<Tuple2<T, R>> results, Kit<T> records, Kit<R> folds) {
        return results.map(
                each -> pair(consume(each.f0, records), consume(each.f1, folds)), Types.LONG);
    }

    /** Spoils each result after reading it, which shows if two ranks or rounds share one. */
    private static <T> long consume(T result, Kit<T> kit) {
        long value = kit.unwrap().apply(result);
        T unused = kit.overwrite().apply(result, -2);
        return value;
    }

    /** Returns what each rank emits. */
    List<List<Long>> expect(List<List<List<Long>>> rounds, int size) {
        return IntStream.range(0, size)
                .mapToObj(
                        rank ->
                                Stream.concat(
                                                IntStream.range(0, rounds.size())
                                                        .boxed()
                                                        .flatMap(
                                                                round ->
                                                                        expect(
                                                                                rounds, round, rank,
                                                                                size)
                                                                                .stream()),
                                                expectAtTheEnd(rounds).stream())
                                        .toList())
                .toList();
    }

    private List<Long> expectAtTheEnd(List<List<List<Long>>> rounds) {
        return this == TIMESTAMPS_AND_END ? List.of(foldOfAll(rounds)) : List.of();
    }

    private static long foldOfAll(List<List<List<Long>>> rounds) {
        return fold(flat(rounds.stream().map(Operator::flat).toList()));
    }

    /** Tells whether each result has the timestamp of one record. */
    boolean keepsTimestamps() {
        return this == TIMESTAMPS_AND_END
                || (!name().contains("REDUCE") && this != PRE_AGGREGATE && isReadyMade());
    }

    /**
     * Returns the timestamps of what a rank emits, if it keeps them or the rounds are in event
     * time.
     */
    List<Long> expectTimestamps(RoundKind kind, List<List<Long>> byRank, int rank) {
        List<List<List<Long>>> rounds = kind.cut(byRank);
        List<Long> ends = kind.windowEnds(byRank);
        List<Long> stamps = new ArrayList<>();
        for (int round = 0; round < rounds.size(); round++) {
            List<Long> results = expect(rounds, round, rank, byRank.size());
            if (!keepsTimestamps()) {
                stamps.addAll(Collections.nCopies(results.size(), ends.get(round)));
            } else if (!results.isEmpty()) {
                List<Long> origins =
                        this == WITH_ORIGIN
                                ? flat(rounds.get(round))
                                : name().contains("SCAN") || foldsKeys()
                                        ? rounds.get(round).get(rank)
                                        : results;
                origins.forEach(value -> stamps.add(RoundKind.timestampOf(value)));
            }
        }
        expectAtTheEnd(rounds).forEach(result -> stamps.add(END));
        return stamps;
    }

    /** Returns what one rank emits in one round. */
    List<Long> expect(List<List<List<Long>>> rounds, int number, int rank, int size) {
        List<List<Long>> round = rounds.get(number);
        List<Long> all = flat(round);
        List<Long> own = round.get(rank);
        List<Long> roots = round.get(root(size));
        List<Long> earlier =
                isCumulative()
                        ? flat(rounds.subList(0, number).stream().map(Operator::flat).toList())
                        : List.of();
        long before = Kit.compose(fold(earlier), fold(flat(round.subList(0, rank))));
        long total = Kit.compose(fold(earlier), fold(all));
        List<Long> totals = all.isEmpty() && earlier.isEmpty() ? List.of() : List.of(total);
        IntFunction<Long> prefix = count -> Kit.compose(before, fold(own.subList(0, count)));
        IntStream indexes = IntStream.range(0, own.size());
        boolean isRoot = rank == root(size);
        return switch (this) {
            case ALL_REDUCE, CUMULATIVE_ALL_REDUCE -> totals;
            case REDUCE, CUMULATIVE_REDUCE -> isRoot ? totals : List.of();
            case ALL_REDUCE_AGGREGATE -> List.of(total);
            case REDUCE_AGGREGATE -> isRoot ? List.of(total) : List.of();
            case SCAN, CUMULATIVE_SCAN -> indexes.mapToObj(i -> prefix.apply(i + 1)).toList();
            case EXCLUSIVE_SCAN, CUMULATIVE_EXCLUSIVE_SCAN ->
                    indexes.mapToObj(i -> Kit.compose(INITIAL, prefix.apply(i))).toList();
            case SCAN_AGGREGATE -> indexes.mapToObj(i -> own.get(i) ^ prefix.apply(i + 1)).toList();
            case EXCLUSIVE_SCAN_AGGREGATE ->
                    indexes.mapToObj(i -> own.get(i) ^ prefix.apply(i)).toList();
            case BROADCAST -> roots;
            case GATHER -> isRoot ? all : List.of();
            case SCATTER ->
                    roots.subList(
                            runStart(rank, size, roots.size()),
                            runStart(rank + 1, size, roots.size()));
            case ALL_GATHER -> all;
            case ALL_TO_ALL -> sentTo(all, rank, size);
            case BARRIER, TIMESTAMPS_AND_END -> own;
            case SIDE_INPUTS ->
                    List.of(
                            total,
                            number == 0 ? foldOfAll(rounds) : Kit.IDENTITY,
                            foldOfAll(rounds));
            case ITERATE_WITH_SET ->
                    List.of(
                            fold(
                                    Collections.nCopies(
                                            STEPS, Kit.compose(total, foldOfAll(rounds)))));
            case NEIGHBOR_ALL_GATHER ->
                    flat(
                            List.of(
                                    round.get((rank + size - 1) % size),
                                    round.get((rank + 1) % size)));
            case NEIGHBOR_ALL_TO_ALL ->
                    flat(
                            List.of(
                                    rank > 0 ? sentTo(round.get(rank - 1), 1, 2) : List.of(),
                                    rank < size - 1
                                            ? sentTo(round.get(rank + 1), 0, 2)
                                            : List.of()));
            case PRE_AGGREGATE ->
                    round.stream()
                            .filter(records -> !records.isEmpty())
                            .map(Operator::fold)
                            .toList();
            case WITH_ORIGIN ->
                    rank > 0
                            ? List.of()
                            : flat(
                                    IntStream.range(0, size)
                                            .mapToObj(
                                                    from ->
                                                            round.get(from).stream()
                                                                    .map(
                                                                            value ->
                                                                                    value
                                                                                            + 7L
                                                                                                    * number
                                                                                            + 1000L
                                                                                                    * from)
                                                                    .toList())
                                            .toList());
            case PROCESS ->
                    List.of(
                            total,
                            rounds.subList(0, number + 1).stream()
                                            .mapToLong(each -> each.get(rank).size())
                                            .sum()
                                    + 1000L * number
                                    + all.size());
            case ITERATE -> List.of(fold(Collections.nCopies(STEPS, total)));
            default -> expectByKey(earlier, round, rank);
        };
    }

    private List<Long> expectByKey(List<Long> earlier, List<List<Long>> round, int rank) {
        Map<Integer, Long> folds = new HashMap<>();
        boolean scans = name().contains("SCAN");
        flat(List.of(earlier, flat(scans ? round.subList(0, rank) : round)))
                .forEach(value -> folds.merge(key(value), value, Kit::compose));
        if (emitsKeys()) {
            return flat(round).stream()
                    .map(this::key)
                    .distinct()
                    .filter(
                            key ->
                                    name().contains("ALL_")
                                            || Kit.ownerOfKey(key, round.size()) == rank)
                    .map(key -> keyAndFold(key, folds.get(key)))
                    .toList();
        }
        List<Long> results = new ArrayList<>();
        for (long value : round.get(rank)) {
            long fold =
                    scans ? folds.merge(key(value), value, Kit::compose) : folds.get(key(value));
            results.add(name().contains("AGGREGATE") ? pair(value, fold) : fold);
        }
        return results;
    }

    private static int runStart(int rank, int size, int count) {
        return IntStream.range(0, rank).map(lower -> (count + size - 1 - lower) / size).sum();
    }

    private static List<Long> sentTo(List<Long> values, int destination, int destinations) {
        return values.stream()
                .filter(value -> destination(value, destinations) == destination)
                .toList();
    }

    static List<Long> flat(List<List<Long>> lists) {
        return lists.stream().flatMap(List::stream).toList();
    }

    static long fold(List<Long> values) {
        return values.stream().reduce(Kit.IDENTITY, Kit::compose);
    }

    private static <T> long fold(Iterable<T> records, Kit<T> kit) {
        long own = Kit.IDENTITY;
        for (T record : records) {
            own = Kit.compose(own, kit.unwrap().apply(record));
        }
        return own;
    }

    private static <T> long foldAll(Iterable<T> records, Kit<T> kit, RoundContext context) {
        return context.communicator()
                .values(Types.LONG)
                .allReduce(fold(records, kit), Kit::compose);
    }

    /** Emits each record with its own timestamp, and at the end the fold of all. */
    private record Echo<T>(Kit<T> kit, Kit.Hook hook) implements CollectiveFunction<T, Long> {
        private static ValueState<Long> total(RoundContext context) throws IOException {
            ValueState<Long> total =
                    context.groupState(new ValueStateDescriptor<>("total", Types.LONG));
            total.update(Objects.requireNonNullElse(total.value(), Kit.IDENTITY));
            return total;
        }

        @Override
        public void process(Iterable<T> records, RoundContext context, Collector<Long> out)
                throws IOException {
            total(context)
                    .update(Kit.compose(total(context).value(), foldAll(records, kit, context)));
            hook.run();
            for (Timestamped<T> record : context.timestamped(records)) {
                context.setTimestamp(record.timestamp());
                out.collect(kit.unwrap().apply(record.value()));
            }
        }

        @Override
        public void endInput(RoundContext context, Collector<Long> out) throws IOException {
            context.communicator().barrier();
            context.setTimestamp(END);
            out.collect(total(context).value());
        }
    }

    private record Compose<T>(Kit<T> kit, Kit.Hook hook)
            implements AggregateFunction<T, long[], Long> {
        @Override
        public long[] createAccumulator() {
            return new long[] {Kit.IDENTITY};
        }

        @Override
        public long[] add(T record, long[] accumulator) {
            return merge(accumulator, new long[] {kit.unwrap().apply(record)});
        }

        @Override
        public Long getResult(long[] accumulator) {
            return accumulator[0];
        }

        @Override
        public long[] merge(long[] left, long[] right) {
            hook.run();
            left[0] = Kit.compose(left[0], right[0]);
            return left;
        }
    }

    /** Keeps the fold of all rounds in group state, and its own record count in rank state. */
    private record Stateful<T>(Kit<T> kit, Kit.Hook hook) implements CollectiveFunction<T, Long> {
        @Override
        public void process(Iterable<T> records, RoundContext context, Collector<Long> out)
                throws IOException {
            ValueState<Long> total =
                    context.groupState(new ValueStateDescriptor<>("total", Types.LONG));
            ValueState<Long> count =
                    context.rankState(new ValueStateDescriptor<>("count", Types.LONG));
            total.update(
                    Kit.compose(
                            Objects.requireNonNullElse(total.value(), Kit.IDENTITY),
                            foldAll(records, kit, context)));
            count.update(Objects.requireNonNullElse(count.value(), 0L) + context.recordCount());
            out.collect(total.value());
            hook.run();
            out.collect(
                    count.value()
                            + 1000 * context.round()
                            + context.communicator().allReduce(context.recordCount(), Ops.sum()));
        }
    }

    /** The set may be null. */
    private record Loop<T>(Kit<T> kit, Kit.Hook hook, SideInput<T> set)
            implements IterationFunction<T, Long, Long> {
        @Override
        public Long initialize(Iterable<T> records, RoundContext context) {
            return Kit.IDENTITY;
        }

        @Override
        public Long step(Long state, Iterable<T> records, RoundContext context) {
            hook.run();
            long next = Kit.compose(state, foldAll(records, kit, context));
            return set == null ? next : Kit.compose(next, fold(context.sideInput(set), kit));
        }

        @Override
        public boolean isConverged(Long state) {
            return false;
        }

        @Override
        public void finish(
                Long state, Iterable<T> records, RoundContext context, Collector<Long> out) {
            out.collect(state);
        }
    }
}
