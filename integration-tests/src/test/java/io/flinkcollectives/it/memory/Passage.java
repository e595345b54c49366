package io.flinkcollectives.it.memory;

import io.flinkcollectives.Topology;
import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.IterationFunction;
import io.flinkcollectives.streaming.Recipes;
import io.flinkcollectives.streaming.RoundContext;
import io.flinkcollectives.streaming.Rounds;
import java.time.Duration;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;

/** An operator that records numbered from 0 pass through, and the sum of the numbers it emits. */
enum Passage {
    /** Flink's own edge, which shows that a failure of the others is ours. */
    PLAIN,
    /** Flink's own rolling reduction, which holds more records at a time than an edge. */
    PLAIN_REDUCE,
    ALL_REDUCE,
    REDUCE,
    SCAN,
    EXCLUSIVE_SCAN,
    BROADCAST,
    GATHER,
    SCATTER,
    ALL_GATHER,
    BARRIER,
    ALL_TO_ALL,
    NEIGHBOR_ALL_GATHER,
    NEIGHBOR_ALL_TO_ALL,
    PROCESS,
    ITERATE,
    SORT,
    ZIP_WITH_INDEX,
    TOP_K,
    ROUNDS_OF_ONE,
    OPEN_WINDOWS,
    FOLDED_WINDOWS,
    TWO_GROUPS,
    SHUFFLE_ROUTE,
    /** Two panes have all records. */
    SLIDING_WINDOWS,
    FOLDED_SLIDING_WINDOWS,
    WITH_AGGREGATE,
    /** Here and in the next two, each record has a key of its own. */
    REDUCE_BY_KEY,
    SLIDING_REDUCE_BY_KEY,
    WITH_AGGREGATE_BY_KEY;

    /** Record n has the timestamp n modulo this, and no watermark comes before the end. */
    static final int WINDOWS = 1500;

    private static final int SLIDES = 60;

    /** Tells whether it holds one record beside the next, which Flink cannot with huge ones. */
    boolean combinesRecords() {
        return switch (this) {
            case PLAIN_REDUCE,
                    ALL_REDUCE,
                    REDUCE,
                    SCAN,
                    EXCLUSIVE_SCAN,
                    SORT,
                    TOP_K,
                    ROUNDS_OF_ONE,
                    FOLDED_WINDOWS,
                    FOLDED_SLIDING_WINDOWS,
                    WITH_AGGREGATE,
                    REDUCE_BY_KEY,
                    SLIDING_REDUCE_BY_KEY,
                    WITH_AGGREGATE_BY_KEY ->
                    true;
            default -> false;
        };
    }

    boolean readsOnlyTheRoot() {
        return this == BROADCAST || this == SCATTER;
    }

    /** Returns how often each record is emitted, where that is more than once. */
    int copies(int ranks) {
        return switch (this) {
            case BROADCAST, ALL_GATHER -> ranks;
            case NEIGHBOR_ALL_GATHER, SLIDING_WINDOWS, SLIDING_REDUCE_BY_KEY -> 2;
            default -> 1;
        };
    }

    /** Rank r has the r-th run of the numbers, and all runs are equally long. */
    long expectedSum(long count, int ranks) {
        long last = count - 1;
        long all = count * last / 2;
        return switch (this) {
            case ALL_REDUCE -> ranks * last;
            case REDUCE, TOP_K -> last;
            case EXCLUSIVE_SCAN -> all - last;
            case ROUNDS_OF_ONE -> LongStream.range(count - count / ranks, count).sum();
            case FOLDED_WINDOWS -> LongStream.range(Math.max(0, count - WINDOWS), count).sum();
            case FOLDED_SLIDING_WINDOWS ->
                    LongStream.range(1 - SLIDES, WINDOWS)
                            .map(start -> latestInWindow(start, count))
                            .sum();
            case WITH_AGGREGATE -> all + count * last;
            case WITH_AGGREGATE_BY_KEY -> 2 * all;
            default -> copies(ranks) * all;
        };
    }

    private static long latestInWindow(long start, long count) {
        return LongStream.range(Math.max(0, count - WINDOWS), count)
                .filter(number -> number % WINDOWS >= start && number % WINDOWS < start + SLIDES)
                .max()
                .orElse(0);
    }

    <T> DataStream<Integer> numbers(DataStream<T> input, RecordType<T> payload) {
        return switch (this) {
            case ZIP_WITH_INDEX ->
                    Recipes.zipWithIndex(input).map(pair -> payload.numberOf(pair.f0), Types.INT);
            case TOP_K ->
                    Recipes.topK(input, 1, (a, b) -> payload.numberOf(a) - payload.numberOf(b))
                            .map(top -> payload.numberOf(top.get(0)), Types.INT);
            case WITH_AGGREGATE -> sums(group(input).withAggregate(payload::later), payload);
            case WITH_AGGREGATE_BY_KEY ->
                    sums(
                            group(input)
                                    .byKey(payload::numberOf, Types.INT)
                                    .withAggregate(payload::later),
                            payload);
            case REDUCE_BY_KEY, SLIDING_REDUCE_BY_KEY ->
                    group(input)
                            .byKey(payload::numberOf, Types.INT)
                            .reduce(payload::later)
                            .map(pair -> payload.numberOf(pair.f1), Types.INT);
            default -> records(input, payload).map(payload::numberOf, Types.INT);
        };
    }

    private static <T> DataStream<Integer> sums(
            DataStream<Tuple2<T, T>> pairs, RecordType<T> payload) {
        return pairs.map(pair -> payload.numberOf(pair.f0) + payload.numberOf(pair.f1), Types.INT);
    }

    private <T> CollectiveStream<T> group(DataStream<T> input) {
        return Collectives.on(
                input,
                switch (this) {
                    case ROUNDS_OF_ONE -> Rounds.count(1);
                    case OPEN_WINDOWS, FOLDED_WINDOWS -> Rounds.eventTime(Duration.ofMillis(1));
                    case SLIDING_WINDOWS, SLIDING_REDUCE_BY_KEY ->
                            Rounds.sliding(
                                    Duration.ofMillis(WINDOWS), Duration.ofMillis(WINDOWS / 2));
                    case FOLDED_SLIDING_WINDOWS ->
                            Rounds.sliding(Duration.ofMillis(SLIDES), Duration.ofMillis(1));
                    default -> Rounds.endOfInput();
                });
    }

    private <T> DataStream<T> records(DataStream<T> input, RecordType<T> payload) {
        CollectiveStream<T> group = group(input);
        return switch (this) {
            case ALL_REDUCE -> group.allReduce(payload::later);
            case REDUCE, ROUNDS_OF_ONE, FOLDED_WINDOWS, FOLDED_SLIDING_WINDOWS ->
                    group.reduce(payload::later, 0);
            case SCAN -> group.scan(payload::later);
            case EXCLUSIVE_SCAN -> group.exclusiveScan(payload.smallest(), payload::later);
            case BROADCAST -> group.broadcast(0);
            case GATHER -> group.gather(0);
            case SCATTER -> group.scatter(0);
            case ALL_GATHER -> group.allGather();
            case BARRIER, OPEN_WINDOWS, SLIDING_WINDOWS -> group.barrier();
            case TWO_GROUPS ->
                    Collectives.on(
                                    input.filter(record -> false).setParallelism(1),
                                    Rounds.endOfInput())
                            .connect(group)
                            .allGather()
                            .first();
            case ALL_TO_ALL, SHUFFLE_ROUTE ->
                    group.allToAll((record, size) -> payload.numberOf(record) % size);
            case NEIGHBOR_ALL_GATHER -> group.neighborAllGather(Topology::ring);
            case NEIGHBOR_ALL_TO_ALL ->
                    group.neighborAllToAll(
                            Topology::ring, (record, slots) -> payload.numberOf(record) % slots);
            case PROCESS ->
                    group.process(
                            (records, context, out) -> records.forEach(out::collect),
                            payload.type());
            case ITERATE -> group.iterate(1, new ReadThenEmit<>(), Types.LONG, payload.type());
            case SORT ->
                    Recipes.sort(
                            input,
                            (a, b) ->
                                    shuffled(payload.numberOf(a)) - shuffled(payload.numberOf(b)));
            case PLAIN_REDUCE ->
                    input.keyBy(record -> payload.numberOf(record) % 2, Types.INT)
                            .reduce((left, right) -> right);
            default -> input.rebalance();
        };
    }

    private static int shuffled(int number) {
        return (number * 0x9E3779B9) >>> 1;
    }

    private static final class ReadThenEmit<T> implements IterationFunction<T, Long, T> {
        private static final long serialVersionUID = 1L;

        @Override
        public Long initialize(Iterable<T> records, RoundContext context) {
            return 0L;
        }

        @Override
        public Long step(Long state, Iterable<T> records, RoundContext context) {
            long read = 0;
            for (T ignored : records) {
                read++;
            }
            return read;
        }

        @Override
        public boolean isConverged(Long state) {
            return false;
        }

        @Override
        public void finish(Long read, Iterable<T> records, RoundContext context, Collector<T> out) {
            if (read == context.recordCount()) {
                records.forEach(out::collect);
            }
        }
    }
}
