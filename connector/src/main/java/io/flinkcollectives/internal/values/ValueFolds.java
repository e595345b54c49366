package io.flinkcollectives.internal.values;

import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.TaggedValues;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/** Reduces and scans lists of values position by position, so that many rounds share a call. */
final class ValueFolds<T> {
    /** Up to this size, one hop in which all get all inputs beats a tree. */
    private static final int FLAT_SIZE = 4;

    private static final int FAN_IN = 4;

    private final ValueExchange<T> exchange;
    private final TypeSerializer<T> serializer;
    private final Groups groups;
    private final boolean linear;
    private final Map<Integer, Topology> trees = new HashMap<>();
    private final Map<Integer, Topology> shifts = new HashMap<>();

    ValueFolds(Context context, ValueExchange<T> exchange, TypeSerializer<T> serializer) {
        this.exchange = exchange;
        this.serializer = serializer;
        this.groups = context.groups();
        this.linear = context.self().reproducible();
    }

    List<@Nullable T> reduce(
            Signature signature,
            List<@Nullable T> values,
            ReduceFunction<T> op,
            int root,
            boolean givenAway) {
        if (groups.total() <= FLAT_SIZE || groups.isInter() || linear) {
            return fold(
                    exchange.move(
                            signature,
                            Kind.GATHER,
                            root,
                            null,
                            List.of(TaggedValues.of(values)),
                            givenAway),
                    values.size(),
                    op);
        }
        List<@Nullable T> total = upTheTree(signature, values, op, givenAway);
        if (root == 0) {
            return total;
        }
        Topology toRoot = graph(rank -> rank == 0 ? root : -1);
        return fold(hop(signature, toRoot, total, true), values.size(), op);
    }

    List<@Nullable T> allReduce(
            Signature signature,
            List<@Nullable T> values,
            ReduceFunction<T> op,
            boolean givenAway) {
        if (groups.total() <= FLAT_SIZE || groups.isInter()) {
            return fold(
                    exchange.move(
                            signature,
                            Kind.ALL_GATHER,
                            0,
                            null,
                            List.of(TaggedValues.of(values)),
                            givenAway),
                    values.size(),
                    op);
        }
        List<@Nullable T> total = reduce(signature, values, op, 0, givenAway);
        return fold(
                exchange.move(
                        signature, Kind.BROADCAST, 0, null, List.of(TaggedValues.of(total)), true),
                values.size(),
                op);
    }

    /** Leaves {@code values} as they are. */
    List<@Nullable T> exclusiveScan(
            Signature signature, List<@Nullable T> values, ReduceFunction<T> op) {
        int count = values.size();
        if (groups.total() <= FLAT_SIZE || linear) {
            return fold(
                    exchange.move(
                                    signature,
                                    Kind.ALL_GATHER,
                                    0,
                                    null,
                                    List.of(TaggedValues.of(values)),
                                    false)
                            .subList(0, groups.rank()),
                    count,
                    op);
        }
        List<@Nullable T> prefix = fold(hop(signature, shift(1), values, false), count, op);
        for (int distance = 1; distance < groups.total() - 1; distance *= 2) {
            List<TaggedValues<T>> parts = hop(signature, shift(distance), prefix, false);
            parts.add(TaggedValues.of(prefix));
            prefix = fold(parts, count, op);
        }
        return prefix;
    }

    /** Folds runs of consecutive ranks into their first, level by level, up to rank 0. */
    private List<@Nullable T> upTheTree(
            Signature signature,
            List<@Nullable T> values,
            ReduceFunction<T> op,
            boolean givenAway) {
        TaggedValues<T> own = TaggedValues.of(values);
        List<@Nullable T> partial =
                fold(List.of(givenAway ? own : own.copy(serializer)), values.size(), op);
        for (int stride = 1; stride < groups.total(); stride *= FAN_IN) {
            Topology level =
                    trees.computeIfAbsent(
                            stride,
                            step ->
                                    graph(
                                            rank ->
                                                    rank % step == 0
                                                            ? rank - rank % (step * FAN_IN)
                                                            : -1));
            partial = fold(hop(signature, level, partial, true), values.size(), op);
        }
        return partial;
    }

    private List<TaggedValues<T>> hop(
            Signature signature, Topology edges, List<@Nullable T> values, boolean givenAway) {
        return exchange.move(
                signature,
                Kind.NEIGHBOR_ALL_TO_ALL,
                0,
                edges,
                List.of(TaggedValues.of(values)),
                givenAway);
    }

    private Topology shift(int distance) {
        return shifts.computeIfAbsent(
                distance, step -> graph(rank -> rank + step < groups.total() ? rank + step : -1));
    }

    private Topology graph(IntUnaryOperator destination) {
        return Topology.graph(
                IntStream.range(0, groups.total())
                        .map(destination)
                        .mapToObj(to -> to < 0 ? new int[0] : new int[] {to})
                        .toList());
    }

    /** Folds the batches' values by tag, in the batches' order. */
    static <T> List<@Nullable T> fold(
            List<TaggedValues<T>> batches, int count, ReduceFunction<T> op) {
        List<@Nullable T> results = new ArrayList<>(Collections.nCopies(count, null));
        for (TaggedValues<T> batch : batches) {
            for (int i = 0; i < batch.size(); i++) {
                results.set(
                        batch.tag(i),
                        GroupValues.combine(op, results.get(batch.tag(i)), batch.value(i)));
            }
        }
        return results;
    }
}
