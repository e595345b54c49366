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
    private final boolean flat;
    private final boolean linear;
    private final Map<Integer, Topology> levels = new HashMap<>();
    private final Map<Integer, Topology> shifts = new HashMap<>();

    ValueFolds(Context context, ValueExchange<T> exchange, TypeSerializer<T> serializer) {
        this.exchange = exchange;
        this.serializer = serializer;
        this.groups = context.groups();
        this.flat = groups.total() <= FLAT_SIZE || groups.isInter();
        this.linear = context.self().reproducible();
    }

    /** One call, with so many positions. */
    record FoldCall<T>(Signature signature, ReduceFunction<T> op, int count) {
        /** Folds the values by tag, in the batches' order. */
        List<@Nullable T> fold(List<TaggedValues<T>> batches) {
            List<@Nullable T> results = new ArrayList<>(Collections.nCopies(count, null));
            for (TaggedValues<T> batch : batches) {
                for (int i = 0; i < batch.size(); i++) {
                    int tag = batch.tag(i);
                    results.set(tag, GroupValues.combine(op, results.get(tag), batch.value(i)));
                }
            }
            return results;
        }
    }

    List<@Nullable T> reduce(FoldCall<T> call, List<@Nullable T> own, int root, boolean givenAway) {
        if (flat || linear) {
            return call.fold(move(call, Kind.GATHER, root, own, givenAway));
        }
        // Folds runs of consecutive ranks into their first, level by level, up to rank 0.
        List<@Nullable T> partial =
                givenAway ? own : call.fold(List.of(TaggedValues.of(own).copy(serializer)));
        for (int stride = 1; stride < groups.total(); stride *= FAN_IN) {
            partial =
                    call.fold(
                            hop(call, levels.computeIfAbsent(stride, this::level), partial, true));
        }
        return root == 0
                ? partial
                : call.fold(hop(call, graph(rank -> rank == 0 ? root : -1), partial, true));
    }

    List<@Nullable T> allReduce(FoldCall<T> call, List<@Nullable T> own, boolean givenAway) {
        return call.fold(
                flat
                        ? move(call, Kind.ALL_GATHER, 0, own, givenAway)
                        : move(call, Kind.BROADCAST, 0, reduce(call, own, 0, givenAway), true));
    }

    /** Leaves this rank's values as they are. */
    List<@Nullable T> exclusiveScan(FoldCall<T> call, List<@Nullable T> own) {
        if (flat || linear) {
            return call.fold(move(call, Kind.ALL_GATHER, 0, own, false).subList(0, groups.rank()));
        }
        List<@Nullable T> prefix = call.fold(hop(call, shift(1), own, false));
        for (int distance = 1; distance < groups.total() - 1; distance *= 2) {
            List<TaggedValues<T>> parts = hop(call, shift(distance), prefix, false);
            parts.add(TaggedValues.of(prefix));
            prefix = call.fold(parts);
        }
        return prefix;
    }

    private List<TaggedValues<T>> move(
            FoldCall<T> call, Kind kind, int root, List<@Nullable T> values, boolean givenAway) {
        return exchange.move(
                call.signature, kind, root, null, List.of(TaggedValues.of(values)), givenAway);
    }

    private List<TaggedValues<T>> hop(
            FoldCall<T> call, Topology edges, List<@Nullable T> values, boolean givenAway) {
        List<TaggedValues<T>> sent = List.of(TaggedValues.of(values));
        return exchange.move(call.signature, Kind.NEIGHBOR_ALL_TO_ALL, 0, edges, sent, givenAway);
    }

    private Topology level(int stride) {
        return graph(rank -> rank % stride == 0 ? rank - rank % (stride * FAN_IN) : -1);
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
}
