package io.flinkcollectives.it.keys;

import io.flinkcollectives.streaming.CollectiveStream;
import io.flinkcollectives.streaming.KeyedCollectiveStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/**
 * The keyed operators and their oracle. A record is a key and an affine map, and the fold composes
 * maps, so no two may be swapped. Every function spoils what it is allowed to.
 */
enum KeyedOperator {
    REDUCE,
    ALL_REDUCE,
    WITH_AGGREGATE,
    SCAN,
    WITH_AGGREGATE_OF_ALL;

    static final TypeInformation<long[]> RECORDS =
            PrimitiveArrayTypeInfo.LONG_PRIMITIVE_ARRAY_TYPE_INFO;

    /** A record, with the rank that it is on and its timestamp. */
    record Placed(long key, long a, long b, int rank, long stamp) {
        long[] value() {
            return new long[] {key, a, b};
        }
    }

    /** A result as text, with its rank, and its timestamp if that is its record's. */
    record Expected(String text, int rank, Long stamp) {}

    static final class Compose implements AggregateFunction<long[], long[], long[]> {
        @Override
        public long[] createAccumulator() {
            return new long[] {0, 1, 0};
        }

        @Override
        public long[] add(long[] record, long[] map) {
            return compose(map, record);
        }

        @Override
        public long[] getResult(long[] map) {
            return map;
        }

        @Override
        public long[] merge(long[] left, long[] right) {
            return compose(left, right);
        }
    }

    static long[] compose(long[] left, long[] right) {
        left[0] = -1;
        left[1] *= right[1];
        left[2] = left[2] * right[1] + right[2];
        Arrays.fill(right, -7);
        return left;
    }

    static String keyOf(long[] record) {
        return "key " + record[0];
    }

    static String text(Object first, long[] map) {
        String text =
                (first instanceof long[] record ? Arrays.toString(record) : first)
                        + " -> "
                        + map[1]
                        + " "
                        + map[2];
        Arrays.fill(map, -9);
        return text;
    }

    DataStream<String> apply(CollectiveStream<long[]> stream, boolean aggregates, String uid) {
        KeyedCollectiveStream<String, long[]> keyed = stream.byKey(KeyedOperator::keyOf);
        Compose function = new Compose();
        ReduceFunction<long[]> op = KeyedOperator::compose;
        return switch (this) {
            case REDUCE -> texts(aggregates ? keyed.reduce(function) : keyed.reduce(op), uid);
            case ALL_REDUCE ->
                    texts(aggregates ? keyed.allReduce(function) : keyed.allReduce(op), uid);
            case WITH_AGGREGATE ->
                    texts(
                            aggregates ? keyed.withAggregate(function) : keyed.withAggregate(op),
                            uid);
            case WITH_AGGREGATE_OF_ALL ->
                    texts(
                            aggregates ? stream.withAggregate(function) : stream.withAggregate(op),
                            uid);
            case SCAN ->
                    aggregates
                            ? texts(keyed.scan(function), uid)
                            : keyed.scan(op).uid(uid).map(map -> text("", map), Types.STRING);
        };
    }

    private static <F> DataStream<String> texts(
            SingleOutputStreamOperator<Tuple2<F, long[]>> pairs, String uid) {
        return pairs.uid(uid).map(pair -> text(pair.f0, pair.f1), Types.STRING);
    }

    boolean pairs() {
        return this != REDUCE && this != ALL_REDUCE;
    }

    /** Returns the results of each round, whose records are in the order of rank and arrival. */
    List<List<Expected>> oracle(
            Collection<List<Placed>> rounds,
            boolean aggregates,
            boolean cumulative,
            int size,
            int keyGroups) {
        Map<String, long[]> totals = new HashMap<>();
        List<List<Expected>> byRound = new ArrayList<>();
        for (List<Placed> round : rounds) {
            List<Expected> results = new ArrayList<>();
            if (!cumulative) {
                totals.clear();
            }
            for (Placed record : round) {
                long[] running =
                        totals.merge(groupOf(record), record.value(), KeyedOperator::compose);
                if (this == SCAN) {
                    results.add(
                            new Expected(
                                    text(aggregates ? record.value() : "", running.clone()),
                                    record.rank,
                                    record.stamp));
                }
            }
            if (!pairs()) {
                for (String key : round.stream().map(this::groupOf).distinct().toList()) {
                    int owner =
                            KeyGroupRangeAssignment.assignKeyToParallelOperator(
                                    key, keyGroups, size);
                    IntStream.range(0, size)
                            .filter(rank -> this == ALL_REDUCE || rank == owner)
                            .forEach(
                                    rank ->
                                            results.add(
                                                    new Expected(
                                                            text(key, totals.get(key).clone()),
                                                            rank,
                                                            null)));
                }
            } else if (this != SCAN) {
                round.forEach(
                        record ->
                                results.add(
                                        new Expected(
                                                text(
                                                        record.value(),
                                                        totals.get(groupOf(record)).clone()),
                                                record.rank,
                                                record.stamp)));
            }
            byRound.add(results);
        }
        return byRound;
    }

    private String groupOf(Placed record) {
        return this == WITH_AGGREGATE_OF_ALL ? "" : keyOf(record.value());
    }
}
