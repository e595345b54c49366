package io.flinkcollectives.internal.values;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.call.Calls;
import io.flinkcollectives.internal.call.Internals;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.context.Context;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.memory.RendezvousProtocol;
import io.flinkcollectives.spi.Kind;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Runs an {@link Op} on boxed primitives or primitive arrays as buffer calls, unserialized. */
final class PackedFolds<T, A> {
    /** From this mean size, packing arrays together costs more than the calls that it saves. */
    private static final int SEPARATE_FROM_BYTES = 16 << 10;

    /** Below this mean size, fetching each array from another core costs more than packing. */
    private static final int DEALT_FROM_BYTES = 512;

    /** Up to this length, a loop beats a copy between arrays whose type the compiler cannot see. */
    private static final int SHORT = 4;

    private final Context context;
    private final Primitive<A> type;
    private final boolean boxed;
    private final Tiles<A> tiles;

    PackedFolds(Context context, Primitive<A> type, boolean boxed) {
        this.context = context;
        this.type = type;
        this.boxed = boxed;
        this.tiles = new Tiles<>(type);
    }

    /** Tells whether all ranks have values, of equal lengths, at every position. */
    boolean agree(Signature signature, List<@Nullable T> values) {
        long hash = 1;
        boolean missing = false;
        for (T value : values) {
            missing |= value == null;
            hash = hash * 0x9E3779B97F4A7C15L + (value == null ? 0 : length(value));
        }
        long[] range = {hash, ~hash, missing ? 1 : 0};
        Buffer<long[]> buffer = Buffer.of(range);
        run(signature.withCount(range.length), Kind.ALL_REDUCE, buffer, buffer, Ops.max(), 0);
        return range[0] == ~range[1] && range[2] == 0;
    }

    /** Folds values that {@link #agree}. A rank that gets no result gets nulls. */
    @SuppressWarnings("unchecked")
    List<@Nullable T> fold(
            Signature signature,
            Kind kind,
            List<@Nullable T> values,
            Op<?> op,
            int root,
            boolean givenAway) {
        int rank = context.groups().rank();
        boolean receives =
                kind == Kind.REDUCE ? rank == root : kind != Kind.EXCLUSIVE_SCAN || rank > 0;
        long total = 0;
        for (T value : values) {
            Internals.operation(op).checkLength(length(requireNonNull(value)));
            total += length(value);
        }
        if (kind == Kind.ALL_REDUCE && givenAway && isDealtOut(values.size(), total)) {
            context.rendezvous(
                    signature, values, null, rendezvous -> foldOwnShare(rendezvous, (Op<A>) op));
            context.countBytesShared(total * type.bytes());
            return values;
        }
        List<@Nullable T> results = new ArrayList<>(values.size());
        if (!boxed
                && (values.size() == 1
                        || total * type.bytes() >= (long) values.size() * SEPARATE_FROM_BYTES)) {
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
        int at = 0;
        for (T value : values) {
            results.add(receives ? unpack(packed, at, requireNonNull(value), givenAway) : null);
            at += length(requireNonNull(value));
        }
        return results;
    }

    /** Tells whether there are enough arrays in shared memory for each rank to fold whole ones. */
    private boolean isDealtOut(int arrays, long total) {
        return context.sharesMemory()
                && arrays >= context.groups().total()
                && total * type.bytes() >= (long) arrays * DEALT_FROM_BYTES
                && total * type.bytes() < (long) arrays * SEPARATE_FROM_BYTES;
    }

    /** Folds some positions into the first rank's arrays, and copies those over the others'. */
    private void foldOwnShare(RendezvousProtocol rendezvous, Op<A> op) {
        int size = context.groups().total();
        int rank = context.groups().rank();
        List<A> first = rendezvous.offer(0);
        int end = first.size() * (rank + 1) / size;
        for (int position = first.size() * rank / size; position < end; position++) {
            A total = first.get(position);
            int length = type.length(total);
            for (int index = 1; index < size; index++) {
                A next = rendezvous.<List<A>>offer(index).get(position);
                Internals.operation(op).combine(tiles, total, 0, next, 0, total, 0, length);
            }
            for (int index = 1; index < size; index++) {
                System.arraycopy(
                        total, 0, rendezvous.<List<A>>offer(index).get(position), 0, length);
            }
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

    @SuppressWarnings("unchecked")
    private T unpack(A packed, int at, T input, boolean givenAway) {
        if (boxed) {
            return (T) type.get(packed, at);
        }
        T result = givenAway ? input : (T) type.newArray(length(input));
        copy(packed, at, (A) result, 0, length(input));
        return result;
    }

    private void copy(A from, int fromAt, A to, int toAt, int length) {
        if (length > SHORT) {
            System.arraycopy(from, fromAt, to, toAt, length);
            return;
        }
        for (int i = 0; i < length; i++) {
            type.setBits(to, toAt + i, type.bits(from, fromAt + i));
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
