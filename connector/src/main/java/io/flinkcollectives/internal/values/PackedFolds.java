package io.flinkcollectives.internal.values;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.memory.RendezvousProtocol;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.TaggedValues;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs an {@link Op} on boxed primitives or primitive arrays as buffer calls, unserialized. */
final class PackedFolds<T, A> {
    /** From this mean size, packing arrays together costs more than the calls that it saves. */
    private static final int SEPARATE_FROM_BYTES = 16 << 10;

    /** Below this mean size, fetching each array from another core costs more than packing. */
    private static final int DEALT_FROM_BYTES = 512;

    /**
     * Up to this length, single moves beat a loop, and a copy between arrays of an unknown type.
     */
    private static final int SHORT = 4;

    /** A summary starts with a hash of the lengths, its complement, and whether a value is null. */
    private static final int HEAD = 3;

    /** Between nodes, so many entries travel in the summary itself. */
    private static final int INLINE = 60;

    /**
     * Up to this many ranks, a scan gathers such entries. For more, a second exchange costs less.
     */
    private static final int MAX_GATHERED_RANKS = 64;

    /** The first tag of a batch that only stands for values, and of one for values with nulls. */
    private static final int WITHHELD = -1;

    private static final int WITHHELD_WITH_NULLS = -2;

    private final Context context;
    private final ValueExchange<T> exchange;
    private final Primitive<A> type;
    private final boolean boxed;
    private final Tiles<A> tiles;

    PackedFolds(Context context, ValueExchange<T> exchange, Primitive<A> type, boolean boxed) {
        this.exchange = exchange;
        this.context = context;
        this.type = type;
        this.boxed = boxed;
        this.tiles = new Tiles<>(type);
    }

    /**
     * Folds the values if all ranks have them, of equal lengths, at every position. Otherwise, or
     * where that would save nothing, it returns null on all ranks.
     */
    @Nullable List<@Nullable T> tryFold(
            Signature signature,
            Kind kind,
            List<@Nullable T> values,
            Op<T> op,
            int root,
            boolean givenAway) {
        boolean remote = !context.sharesMemory();
        if (remote && boxed && values.size() <= INLINE) {
            return null;
        }
        Operation operation = Internals.operation(op);
        operation.check(type);
        long hash = 1;
        long total = 0;
        boolean missing = false;
        for (T value : values) {
            int length = value == null ? 0 : length(value);
            operation.checkLength(length);
            missing |= value == null;
            total += length;
            hash = hash * 0x9E3779B97F4A7C15L + length;
        }
        if (remote && kind.isScan() && context.groups().total() <= MAX_GATHERED_RANKS) {
            TaggedValues<T> own =
                    total <= INLINE ? TaggedValues.of(values) : standIn(hash, missing);
            List<TaggedValues<T>> all =
                    exchange.move(signature, Kind.ALL_GATHER, 0, null, List.of(own), false);
            if (all.stream().noneMatch(PackedFolds::isStandIn)) {
                return ValueFolds.byTag(all.subList(0, context.groups().rank()), values.size(), op);
            }
            boolean agreed =
                    all.stream()
                            .allMatch(
                                    batch ->
                                            isStandIn(batch)
                                                    && batch.tag(0) == WITHHELD
                                                    && hashOf(batch) == hashOf(all.get(0)));
            return agreed ? fold(signature, kind, values, total, op, root, givenAway) : null;
        }
        boolean mayInline = remote && !kind.isScan();
        int inline = mayInline && !missing && total <= INLINE ? (int) total : 0;
        long[] summary =
                Arrays.copyOf(
                        new long[] {hash, ~hash, missing ? 1 : 0},
                        mayInline ? HEAD + INLINE : HEAD);
        A packed = inline == 0 ? null : pack(values, inline);
        for (int i = 0; packed != null && i < inline; i++) {
            summary[HEAD + i] = type.bits(packed, i);
        }
        Buffer<long[]> buffer = Buffer.of(summary);
        run(
                signature.withCount(summary.length),
                Kind.ALL_REDUCE,
                buffer,
                buffer,
                mayInline ? onSummaries(operation, hash, inline) : Ops.max(),
                0);
        if (summary[0] != ~summary[1] || summary[2] != 0) {
            return null;
        }
        if (packed == null) {
            return fold(signature, kind, values, total, op, root, givenAway);
        }
        return unpackAll(fromBits(summary, HEAD, inline), values, receives(kind, root), givenAway);
    }

    /** Returns a batch whose tags say what a summary's head does. */
    private TaggedValues<T> standIn(long hash, boolean missing) {
        TaggedValues<T> batch = new TaggedValues<>(HEAD);
        batch.add(missing ? WITHHELD_WITH_NULLS : WITHHELD, null);
        batch.add((int) (hash >>> Integer.SIZE), null);
        batch.add((int) hash, null);
        return batch;
    }

    private static boolean isStandIn(TaggedValues<?> batch) {
        return batch.size() > 0 && batch.tag(0) < 0;
    }

    private static long hashOf(TaggedValues<?> standIn) {
        return (long) standIn.tag(1) << Integer.SIZE | Integer.toUnsignedLong(standIn.tag(2));
    }

    /**
     * Returns the op that folds the heads and, while they have this rank's lengths, the entries.
     */
    private Op<long[]> onSummaries(Operation operation, long hash, int inline) {
        Op<long[]> op =
                Ops.elementWise(
                        long[].class,
                        HEAD + INLINE,
                        (left, leftAt, right, rightAt, out, outAt, length) -> {
                            for (int i = 0; i < HEAD; i++) {
                                out[outAt + i] = Math.max(left[leftAt + i], right[rightAt + i]);
                            }
                            if (inline > 0
                                    && out[outAt] == hash
                                    && out[outAt + 1] == ~hash
                                    && out[outAt + 2] == 0) {
                                A total = fromBits(left, leftAt + HEAD, inline);
                                operation.combine(
                                        tiles,
                                        total,
                                        0,
                                        fromBits(right, rightAt + HEAD, inline),
                                        0,
                                        total,
                                        0,
                                        inline);
                                for (int i = 0; i < inline; i++) {
                                    out[outAt + HEAD + i] = type.bits(total, i);
                                }
                            }
                        });
        return operation.isCommutative() ? op.commutative() : op;
    }

    private A fromBits(long[] bits, int at, int length) {
        A array = type.newArray(length);
        for (int i = 0; i < length; i++) {
            type.setBits(array, i, bits[at + i]);
        }
        return array;
    }

    private boolean receives(Kind kind, int root) {
        int rank = context.groups().rank();
        return kind == Kind.REDUCE ? rank == root : kind != Kind.EXCLUSIVE_SCAN || rank > 0;
    }

    /** Folds values whose lengths agree. A rank that gets no result gets nulls. */
    @SuppressWarnings("unchecked")
    private List<@Nullable T> fold(
            Signature signature,
            Kind kind,
            List<@Nullable T> values,
            long total,
            Op<?> op,
            int root,
            boolean givenAway) {
        boolean receives = receives(kind, root);
        if (kind == Kind.ALL_REDUCE && givenAway && isDealtOut(values.size(), total)) {
            context.rendezvous(
                    signature,
                    values,
                    null,
                    others ->
                            foldOwnShare(others, (List<A>) values, total, Internals.operation(op)));
            context.countBytesShared(total * type.bytes());
            return values;
        }
        if (!boxed
                && (values.size() == 1
                        || total * type.bytes() >= (long) values.size() * SEPARATE_FROM_BYTES)) {
            List<@Nullable T> results = new ArrayList<>(values.size());
            for (T value : values) {
                A send = (A) requireNonNull(value);
                A receive = givenAway || !receives ? send : type.newArray(type.length(send));
                run(signature, kind, Buffer.ofArray(send), Buffer.ofArray(receive), op, root);
                results.add(receives ? (T) receive : null);
            }
            return results;
        }
        A packed = pack(values, Math.toIntExact(total));
        Buffer<A> all = Buffer.ofArray(packed).slice(0, (int) total);
        run(signature, kind, all, all, op, root);
        return unpackAll(packed, values, receives, givenAway);
    }

    @SuppressWarnings("unchecked")
    private List<@Nullable T> unpackAll(
            A packed, List<@Nullable T> values, boolean receives, boolean givenAway) {
        if (!receives) {
            return new ArrayList<>(Collections.nCopies(values.size(), null));
        }
        boolean inPlace = givenAway && !boxed;
        List<@Nullable T> results = inPlace ? values : new ArrayList<>(values.size());
        for (int i = 0, at = 0, length; i < values.size(); i++, at += length) {
            T value = requireNonNull(values.get(i));
            length = length(value);
            T result = inPlace ? value : (T) (boxed ? type.get(packed, at) : type.newArray(length));
            if (!boxed) {
                copy(packed, at, (A) result, 0, length);
            }
            if (!inPlace) {
                results.add(result);
            }
        }
        return results;
    }

    /** Tells whether arrays in shared memory are best folded where they are, in one meeting. */
    private boolean isDealtOut(int arrays, long total) {
        return context.sharesMemory()
                && arrays > 1
                && total * type.bytes() >= (long) arrays * DEALT_FROM_BYTES;
    }

    /** Folds this rank's share of all the arrays' elements, a tile at a time. */
    private void foldOwnShare(RendezvousProtocol others, List<A> own, long total, Operation op) {
        int size = context.groups().total();
        int rank = context.groups().rank();
        long from = total / op.width() * rank / size * op.width();
        long to = total / op.width() * (rank + 1) / size * op.width();
        int step = tiles.length(op.width());
        long start = 0;
        for (int position = 0; start < to; position++) {
            int length = type.length(own.get(position));
            long end = Math.min(length, to - start);
            for (long at = Math.max(0, from - start); at < end; at += step) {
                foldTile(others, position, (int) at, (int) Math.min(step, end - at), op);
            }
            start += length;
        }
    }

    /** Folds into the first rank's array, and copies the result over the others'. */
    private void foldTile(
            RendezvousProtocol others, int position, int at, int count, Operation op) {
        int size = context.groups().total();
        A first = others.<List<A>>offer(0).get(position);
        for (int index = 1; index < size; index++) {
            op.combine(
                    tiles,
                    first,
                    at,
                    others.<List<A>>offer(index).get(position),
                    at,
                    first,
                    at,
                    count);
        }
        for (int index = 1; index < size; index++) {
            System.arraycopy(first, at, others.<List<A>>offer(index).get(position), at, count);
        }
    }

    @SuppressWarnings("unchecked")
    private A pack(List<@Nullable T> values, int total) {
        A packed = tiles.scratch(total);
        int at = 0;
        for (T value : values) {
            int length = length(requireNonNull(value));
            if (boxed) {
                type.set(packed, at, value);
            } else {
                copy((A) value, 0, packed, at, length);
            }
            at += length;
        }
        return packed;
    }

    private void copy(A from, int fromAt, A to, int toAt, int length) {
        if (length == 0 || length > SHORT) {
            System.arraycopy(from, fromAt, to, toAt, length);
            return;
        }
        int last = length - 1;
        type.setBits(to, toAt, type.bits(from, fromAt));
        type.setBits(to, toAt + last, type.bits(from, fromAt + last));
        if (length > 2) {
            type.setBits(to, toAt + 1, type.bits(from, fromAt + 1));
            type.setBits(to, toAt + 2, type.bits(from, fromAt + 2));
        }
    }

    private int length(T value) {
        return boxed ? 1 : Array.getLength(value);
    }

    private <B> void run(
            Signature signature, Kind kind, Buffer<B> send, Buffer<B> receive, Op<?> op, int root) {
        context.run(
                Calls.check(
                                kind,
                                context.groups(),
                                send,
                                receive,
                                Internals.operation(op),
                                root,
                                null)
                        .declaredAs(signature));
    }
}
