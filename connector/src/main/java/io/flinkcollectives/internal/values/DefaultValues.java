package io.flinkcollectives.internal.values;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Op;
import io.flinkcollectives.Topology;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.TaggedValues;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/** Checks and signs the value calls. */
public final class DefaultValues<T> implements GroupValues<T> {
    private final Context context;
    private final Groups groups;
    private final int typeHash;
    private final TypeSerializer<T> serializer;
    private final ValueExchange<T> exchange;
    private final ValueFolds<T> folds;
    private final @Nullable PackedFolds<T, ?> packed;

    public DefaultValues(Context context, TypeInformation<T> type) {
        this.context = context;
        this.groups = context.groups();
        // A type's description is the same in every JVM, which its hash code is not.
        this.typeHash = type.toString().hashCode();
        // A type may give all its callers one serializer, as that of RowData does.
        this.serializer = type.createSerializer(context.self().serializers()).duplicate();
        ValueCodec<T> codec = new ValueCodec<>(type.getTypeClass(), serializer);
        this.exchange = new ValueExchange<>(context, type, serializer, codec);
        this.folds = new ValueFolds<>(context, exchange, serializer, codec);
        Primitive<?> primitive = Primitive.find(type.getTypeClass());
        this.packed =
                primitive == null || groups.isInter()
                        ? null
                        : new PackedFolds<>(
                                context, exchange, primitive, !type.getTypeClass().isArray());
    }

    @Override
    public List<TaggedValues<T>> moveAll(
            Kind kind, int root, @Nullable Topology topology, List<TaggedValues<T>> batches) {
        try {
            Signature signature = sign(kind, root, null, topology);
            return exchange.move(signature, kind, root, topology, batches, true);
        } catch (RuntimeException e) {
            throw context.refuse(e);
        }
    }

    @Override
    public List<@Nullable T> foldEach(
            Kind kind,
            List<@Nullable T> values,
            ReduceFunction<T> op,
            int root,
            boolean givenAway) {
        return foldEach(kind, kind, values, op, root, givenAway);
    }

    private List<@Nullable T> foldEach(
            Kind declared,
            Kind kind,
            List<@Nullable T> values,
            ReduceFunction<T> op,
            int root,
            boolean givenAway) {
        try {
            groups.peers(declared, root, null);
            checkArgument(op != null, "op is null");
            Signature signature = sign(declared, root, op, null);
            List<@Nullable T> results =
                    packed != null && op instanceof Op<T> known
                            ? packed.tryFold(signature, kind, values, known, root, givenAway)
                            : null;
            return results != null
                    ? results
                    : folds.fold(signature, kind, values, op, root, givenAway);
        } catch (RuntimeException e) {
            throw context.refuse(e);
        }
    }

    private @Nullable T foldOne(
            Kind declared, Kind kind, @Nullable T value, ReduceFunction<T> op, int root) {
        return foldEach(declared, kind, Collections.singletonList(value), op, root, false).get(0);
    }

    private Signature sign(
            Kind kind, int root, @Nullable ReduceFunction<T> op, @Nullable Topology topology) {
        int rootIndex = kind.isRooted() ? groups.rootIndex(root) : 0;
        return rootIndex < 0
                ? Signature.bystander(kind, groups.self())
                : new Signature(
                        kind,
                        Signature.VALUES,
                        op instanceof Op<T> known ? Internals.operation(known).code() : 0,
                        rootIndex,
                        Signature.PAIRWISE,
                        typeHash + Calls.fingerprint(topology));
    }

    private List<@Nullable T> moveOne(
            Kind kind, int root, @Nullable Topology topology, @Nullable T value) {
        return move(kind, root, topology, Collections.singletonList(value), null);
    }

    /** Moves a value for each send slot, or one for all. With an op, it folds what arrives. */
    private List<@Nullable T> move(
            Kind kind,
            int root,
            @Nullable Topology topology,
            @Nullable List<? extends @Nullable T> values,
            @Nullable ReduceFunction<T> op) {
        try {
            int slots = groups.peers(kind, root, topology).destinations().length;
            int expected = kind.sendsBlocks() ? slots : Math.min(1, slots);
            List<TaggedValues<T>> sent = new ArrayList<>();
            if (expected > 0) {
                if (values == null || values.size() != expected) {
                    String found = values == null ? "is null" : "has " + values.size();
                    throw new IllegalArgumentException(
                            "values must have %s entries in %s, but %s"
                                    .formatted(expected, kind, found));
                }
                values.forEach(
                        value -> sent.add(TaggedValues.of(Collections.singletonList(value))));
            }
            Signature signature = sign(kind, root, op, topology);
            List<@Nullable T> results = new ArrayList<>();
            if (op != null) {
                results.add(folds.reduceScatter(signature, sent, op));
                return results;
            }
            for (TaggedValues<T> batch :
                    exchange.move(signature, kind, root, topology, sent, false)) {
                results.add(batch.size() == 0 ? null : batch.value(0));
            }
            return results;
        } catch (RuntimeException e) {
            throw context.refuse(e);
        }
    }

    private @Nullable T only(List<@Nullable T> results) {
        return results.isEmpty() ? null : results.get(0);
    }

    private @Nullable T copy(@Nullable T value) {
        return value == null ? null : serializer.copy(value);
    }

    @Override
    public @Nullable T broadcast(@Nullable T value, int root) {
        return only(moveOne(Kind.BROADCAST, root, null, value));
    }

    @Override
    public List<@Nullable T> gather(@Nullable T value, int root) {
        return moveOne(Kind.GATHER, root, null, value);
    }

    @Override
    public @Nullable T scatter(@Nullable List<? extends @Nullable T> values, int root) {
        return only(move(Kind.SCATTER, root, null, values, null));
    }

    @Override
    public List<@Nullable T> allGather(@Nullable T value) {
        return moveOne(Kind.ALL_GATHER, 0, null, value);
    }

    @Override
    public List<@Nullable T> allToAll(List<? extends @Nullable T> values) {
        return move(Kind.ALL_TO_ALL, 0, null, values, null);
    }

    @Override
    public @Nullable T reduce(@Nullable T value, ReduceFunction<T> op, int root) {
        return foldOne(Kind.REDUCE, Kind.REDUCE, value, op, root);
    }

    @Override
    public @Nullable T allReduce(@Nullable T value, ReduceFunction<T> op) {
        return foldOne(Kind.ALL_REDUCE, Kind.ALL_REDUCE, value, op, 0);
    }

    @Override
    public @Nullable T scan(@Nullable T value, ReduceFunction<T> op) {
        T prefix = foldOne(Kind.SCAN, Kind.EXCLUSIVE_SCAN, value, op, 0);
        // An Op only reads its right operand.
        return combineGuarded(op, prefix, prefix != null && op instanceof Op ? value : copy(value));
    }

    @Override
    public @Nullable T exclusiveScan(@Nullable T value, @Nullable T initial, ReduceFunction<T> op) {
        T prefix = foldOne(Kind.EXCLUSIVE_SCAN, Kind.EXCLUSIVE_SCAN, value, op, 0);
        return combineGuarded(op, copy(initial), prefix);
    }

    @Override
    public @Nullable T reduceScatter(List<? extends @Nullable T> values, ReduceFunction<T> op) {
        if (op == null) {
            throw context.refuse("op is null");
        }
        return only(move(Kind.REDUCE_SCATTER, 0, null, values, op));
    }

    private @Nullable T combineGuarded(ReduceFunction<T> op, @Nullable T left, @Nullable T right) {
        try {
            return GroupValues.combine(op, left, right);
        } catch (RuntimeException e) {
            throw context.refuse(e);
        }
    }

    @Override
    public List<@Nullable T> neighborAllGather(@Nullable T value, Topology topology) {
        return moveOne(Kind.NEIGHBOR_ALL_GATHER, 0, topology, value);
    }

    @Override
    public List<@Nullable T> neighborAllToAll(
            List<? extends @Nullable T> values, Topology topology) {
        return move(Kind.NEIGHBOR_ALL_TO_ALL, 0, topology, values, null);
    }
}
