package io.flinkcollectives.internal.values;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.link.Parcel;
import io.flinkcollectives.internal.link.ValueCargo;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Span;
import io.flinkcollectives.spi.Peers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * One worker's positions of a fold of values. An op may change its operands, so a value is copied,
 * or read from its bytes again, unless nothing else can need it.
 */
final class FoldCargo<T> extends ValueCargo {
    /**
     * One rank's values for each send slot, and its result from each worker.
     *
     * @param spendable whether its values may be changed
     */
    record FoldOffer<T>(
            Peers peers,
            List<List<@Nullable T>> inputs,
            boolean spendable,
            List<@Nullable Partial<T>> results) {}

    /** Some positions' values as objects, as bytes, or as both. */
    static final class Partial<T> {
        @Nullable List<@Nullable T> values;
        @Nullable Parcel bytes;

        /** The objects are still a caller's. */
        boolean borrowed;

        /** More than one place holds this. */
        boolean shared;
    }

    private record Input(int firstRank, int slot) {}

    private final ValueFolds<T>.Fold fold;
    private final IntFunction<FoldOffer<T>> offers;
    private final Arena arena;
    private final int slices;
    private final int slice;
    private final int from;
    private final int to;
    private final Map<Input, Partial<T>> folded = new HashMap<>();
    private final List<@Nullable Partial<T>> scratch = new ArrayList<>();

    FoldCargo(
            CallId id,
            Facts facts,
            ValueFolds<T>.Fold fold,
            IntFunction<FoldOffer<T>> offers,
            Arena arena) {
        super(id, facts.slices());
        this.fold = fold;
        this.offers = offers;
        this.arena = arena;
        this.slices = facts.slices();
        this.slice = facts.nodes().position(facts.nodes().groups().self());
        this.from = fold.start(slice, slices);
        this.to = fold.start(slice + 1, slices);
    }

    @Override
    public Peers peers(int rank) {
        return offers.apply(rank).peers;
    }

    /** Nothing is serialized yet. */
    @Override
    public long bytes(Span sent) {
        return 0;
    }

    @Override
    protected void makeScratch(int elements) {
        scratch.addAll(Collections.nCopies(elements, null));
    }

    private Partial<T> get(Span span, int skip) {
        return switch (span.area()) {
            case SCRATCH -> requireNonNull(scratch.get(span.at() + skip));
            case RECEIVE -> requireNonNull(offers.apply(span.ranks()[0]).results.get(slice));
            case SEND ->
                    span.folds()
                            ? folded.computeIfAbsent(
                                    new Input(span.ranks()[0], span.slot(0)),
                                    any -> foldInputs(span))
                            : folded.computeIfAbsent(
                                    new Input(~span.ranks()[0], span.slot(0)),
                                    any -> input(span, 0));
        };
    }

    private Partial<T> input(Span span, int position) {
        FoldOffer<T> offer = offers.apply(span.ranks()[position]);
        // A view would not do: another rank may read this as its result after the caller has
        // returned.
        Partial<T> input =
                of(new ArrayList<>(offer.inputs.get(span.slot(position)).subList(from, to)));
        input.borrowed = !offer.spendable;
        return input;
    }

    private Partial<T> foldInputs(Span span) {
        List<@Nullable T> total = take(input(span, 0), true);
        for (int i = 1; i < span.ranks().length; i++) {
            total = combine(total, input(span, i), true);
        }
        return of(total);
    }

    /** An {@code Op} only reads its right operand, unless that becomes the result beside a null. */
    private List<@Nullable T> combine(List<@Nullable T> left, Partial<T> right, boolean last) {
        List<@Nullable T> values = right.values;
        return fold.combine(
                left,
                values != null && fold.hasOp() && !left.contains(null)
                        ? values
                        : take(right, last));
    }

    private static <T> Partial<T> of(List<@Nullable T> values) {
        Partial<T> partial = new Partial<>();
        partial.values = values;
        return partial;
    }

    /**
     * Returns values that may be changed.
     *
     * @param last whether this place will not be read again
     */
    private List<@Nullable T> take(Partial<T> partial, boolean last) {
        List<@Nullable T> values = partial.values;
        if (values == null) {
            return fold.decode(requireNonNull(partial.bytes), to - from);
        }
        if (fold.isImmutable()) {
            return values;
        }
        if (partial.borrowed || (partial.bytes == null && (partial.shared || !last))) {
            return fold.copy(values);
        }
        partial.values = null;
        return values;
    }

    private Parcel bytes(Partial<T> partial) {
        if (partial.bytes == null) {
            partial.bytes = fold.encode(requireNonNull(partial.values), arena.output());
        }
        return partial.bytes;
    }

    @Override
    protected Parcel read(Span span, int skip) {
        return bytes(get(span, skip));
    }

    @Override
    protected Parcel allocate(int bytes) {
        return arena.allocate(bytes);
    }

    @Override
    protected void store(Parcel parcel, Piece piece, int skip) {
        Partial<T> input = new Partial<>();
        input.bytes = parcel;
        put(input, piece, skip);
    }

    @Override
    protected void storeLocally(Piece piece, int skip) {
        Partial<T> input = get(requireNonNull(piece.source()), skip);
        input.shared = true;
        put(input, piece, skip);
    }

    private void put(Partial<T> input, Piece piece, int skip) {
        Span span = piece.span();
        Span operand = piece.operand();
        Partial<T> result = input;
        if (operand != null) {
            boolean replaced =
                    operand.area() == span.area()
                            && operand.at() == span.at()
                            && operand.ranks()[0] == span.ranks()[0];
            Partial<T> other = get(operand, skip);
            result =
                    of(
                            piece.operandFirst()
                                    ? combine(take(other, replaced), input, false)
                                    : combine(take(input, false), other, replaced));
        }
        if (span.area() == Span.Area.SCRATCH) {
            scratch.set(span.at() + skip, result);
            return;
        }
        result.shared |= span.ranks().length > 1;
        for (int rank : span.ranks()) {
            offers.apply(rank).results.set(slice, result);
        }
    }

    /** Turns the results that are not one rank's own into bytes, which each then reads. */
    void finish(int[] ranks) {
        for (int rank : ranks) {
            Partial<T> result = offers.apply(rank).results.get(slice);
            if (result != null && !fold.isImmutable() && (result.shared || result.borrowed)) {
                bytes(result);
                result.values = null;
            }
        }
    }
}
