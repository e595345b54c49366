package io.flinkcollectives.internal.values;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Op;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.call.Runs;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.link.Parcel;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.LinkCost;
import io.flinkcollectives.spi.GroupValues;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.TaggedValues;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Reduces and scans lists of values position by position, so that many rounds share a call. Between
 * nodes, that takes the schedule of the same call on buffers.
 */
final class ValueFolds<T> {
    /** Up to this size, a node's ranks each fold all inputs, which takes no second meeting. */
    private static final int FLAT_SIZE = 4;

    private final Context context;
    private final Groups groups;
    private final ValueExchange<T> exchange;
    private final TypeSerializer<T> serializer;
    private final ValueCodec<T> codec;
    private final Arena arena = new Arena();

    ValueFolds(
            Context context,
            ValueExchange<T> exchange,
            TypeSerializer<T> serializer,
            ValueCodec<T> codec) {
        this.context = context;
        this.groups = context.groups();
        this.exchange = exchange;
        this.serializer = serializer;
        this.codec = codec;
    }

    /**
     * Returns this rank's result at each position, or nulls if it gets none. A scan leaves the
     * values as they are.
     */
    List<@Nullable T> fold(
            Signature signature,
            Kind kind,
            List<@Nullable T> own,
            ReduceFunction<T> op,
            int root,
            boolean givenAway) {
        Fold fold = new Fold(signature, kind, op, root, own.size());
        boolean spendable = givenAway && !kind.isScan();
        if (!context.sharesMemory()) {
            return fold.betweenNodes(List.of(own), spendable);
        }
        return groups.total() <= FLAT_SIZE || groups.isInter()
                ? fold.onEachRank(own, spendable)
                : fold.inShares(spendable ? own : fold.copy(own));
    }

    /** Takes a value for each send slot. */
    @Nullable T reduceScatter(
            Signature signature, List<TaggedValues<T>> own, ReduceFunction<T> op) {
        Fold fold = new Fold(signature, Kind.REDUCE_SCATTER, op, 0, 1);
        return (context.sharesMemory()
                        ? fold.byTag(
                                exchange.move(signature, Kind.ALL_TO_ALL, 0, null, own, false), 1)
                        : fold.betweenNodes(
                                own.stream().map(batch -> fold.byTag(List.of(batch), 1)).toList(),
                                false))
                .get(0);
    }

    /** Folds the values by tag, in the batches' order. */
    static <T> List<@Nullable T> byTag(
            List<TaggedValues<T>> batches, int length, ReduceFunction<T> op) {
        List<@Nullable T> results = new ArrayList<>(Collections.nCopies(length, null));
        for (TaggedValues<T> batch : batches) {
            for (int i = 0; i < batch.size(); i++) {
                int tag = batch.tag(i);
                results.set(tag, GroupValues.combine(op, results.get(tag), batch.value(i)));
            }
        }
        return results;
    }

    /** One call, with so many positions. */
    final class Fold {
        private final Signature signature;
        private final Kind kind;
        private final ReduceFunction<T> op;
        private final int root;
        private final int count;

        Fold(Signature signature, Kind kind, ReduceFunction<T> op, int root, int count) {
            this.signature = signature;
            this.kind = kind;
            this.op = op;
            this.root = root;
            this.count = count;
        }

        private List<@Nullable T> betweenNodes(List<List<@Nullable T>> inputs, boolean spendable) {
            int rootIndex = kind.isRooted() ? groups.rootIndex(root) : 0;
            Runs.FoldOrder order =
                    Runs.FoldOrder.of(
                            op instanceof Op<T> known && Internals.operation(known).isCommutative(),
                            context.self().reproducible());
            // The ranks of two groups need not have as many positions, and a root has none.
            int agreed = groups.isInter() ? 0 : count;
            FoldCargo.FoldOffer<T> offer =
                    new FoldCargo.FoldOffer<>(
                            groups.peers(kind, root, null),
                            inputs,
                            spendable,
                            new ArrayList<>(Collections.nCopies(LinkCost.MAX_WORKERS, null)));
            context.meet(
                    signature,
                    cost ->
                            Facts.ofValues(
                                    kind,
                                    groups.nodeMap(kind, rootIndex, null),
                                    rootIndex,
                                    order,
                                    agreed,
                                    cost),
                    offer,
                    (id, facts, offers, crossing) -> {
                        arena.begin(facts.nodes());
                        FoldCargo<T> cargo = new FoldCargo<>(id, facts, this, offers, arena);
                        crossing.run(cargo);
                        cargo.finish(facts.nodes().ranks(facts.nodes().own()));
                    });
            int slices =
                    offer.results().indexOf(null) < 0
                            ? LinkCost.MAX_WORKERS
                            : offer.results().indexOf(null);
            List<@Nullable T> results =
                    slices == 0 || !getsResult() ? nulls(count) : new ArrayList<>(count);
            for (int slice = 0; getsResult() && slice < slices; slice++) {
                FoldCargo.Partial<T> part = requireNonNull(offer.results().get(slice));
                results.addAll(
                        part.values != null
                                ? part.values
                                : decode(
                                        requireNonNull(part.bytes),
                                        start(slice + 1, slices) - start(slice, slices)));
            }
            return results;
        }

        private boolean getsResult() {
            return kind != Kind.REDUCE || groups.rootIndex(root) == groups.self();
        }

        private List<@Nullable T> onEachRank(List<@Nullable T> own, boolean spendable) {
            List<TaggedValues<T>> all =
                    move(kind == Kind.REDUCE ? Kind.GATHER : Kind.ALL_GATHER, root, own, spendable);
            return byTag(kind.isScan() ? all.subList(0, groups.rank()) : all, count);
        }

        /** Each rank folds its share of the positions, in all ranks' lists. */
        private List<@Nullable T> inShares(List<@Nullable T> own) {
            List<@Nullable T> places = new ArrayList<>(own);
            int size = groups.total();
            context.rendezvous(
                    signature,
                    places,
                    null,
                    others -> {
                        for (int at = start(groups.rank(), size);
                                at < start(groups.rank() + 1, size);
                                at++) {
                            T partial = null;
                            for (int rank = 0; rank < size; rank++) {
                                List<@Nullable T> theirs = others.offer(rank);
                                T next =
                                        theirs.set(
                                                at,
                                                kind.isScan() && partial != null
                                                        ? serializer.copy(partial)
                                                        : null);
                                partial =
                                        kind.isScan() && rank == size - 1
                                                ? null
                                                : GroupValues.combine(op, partial, next);
                            }
                            if (!kind.isScan()) {
                                others.<List<@Nullable T>>offer(root).set(at, partial);
                            }
                        }
                    });
            return kind == Kind.ALL_REDUCE
                    ? byTag(move(Kind.BROADCAST, root, places, true), count)
                    : places;
        }

        private List<TaggedValues<T>> move(
                Kind as, int to, List<@Nullable T> values, boolean givenAway) {
            return exchange.move(
                    signature, as, to, null, List.of(TaggedValues.of(values)), givenAway);
        }

        /** Returns the first position of a share. */
        int start(int share, int shares) {
            return (int) ((long) count * share / shares);
        }

        private List<@Nullable T> nulls(int length) {
            return new ArrayList<>(Collections.nCopies(length, null));
        }

        private List<@Nullable T> byTag(List<TaggedValues<T>> batches, int length) {
            return ValueFolds.byTag(batches, length, op);
        }

        List<@Nullable T> combine(List<@Nullable T> left, List<@Nullable T> right) {
            List<@Nullable T> results = new ArrayList<>(left.size());
            for (int i = 0; i < left.size(); i++) {
                results.add(GroupValues.combine(op, left.get(i), right.get(i)));
            }
            return results;
        }

        boolean hasOp() {
            return op instanceof Op;
        }

        boolean isImmutable() {
            return serializer.isImmutableType();
        }

        List<@Nullable T> copy(List<@Nullable T> values) {
            List<@Nullable T> copies = new ArrayList<>(values.size());
            values.forEach(value -> copies.add(value == null ? null : serializer.copy(value)));
            return copies;
        }

        Parcel encode(List<@Nullable T> values, DataOutputSerializer out) {
            return codec.encode(TaggedValues.of(values), out);
        }

        List<@Nullable T> decode(Parcel parcel, int length) {
            return byTag(List.of(codec.decode(parcel)), length);
        }
    }
}
