package io.flinkcollectives.internal.values;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.link.Parcel;
import io.flinkcollectives.internal.link.ValueCargo;
import io.flinkcollectives.internal.schedule.Facts;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Span;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.spi.TaggedValues;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * The parcels of a move. Each rank serializes and reads its own, and workers carry them. A worker
 * that waits for its links reads arrays for their takers meanwhile.
 */
final class MoveCargo<T> extends ValueCargo {
    /**
     * One rank's parcels to and from other nodes, by slot.
     *
     * @param local what the ranks of its own node take
     * @param results the batches that it gets, which are null until somebody has read them
     */
    @SuppressWarnings("ArrayRecordComponent")
    record MoveOffer<T>(
            Peers peers,
            List<TaggedValues<T>> local,
            Parcel[] sent,
            Parcel[] received,
            List<@Nullable TaggedValues<T>> results) {}

    /** A smaller parcel is read in no time. It may also be an announcement. */
    private static final int AHEAD_FROM_BYTES = 16 << 10;

    private final IntFunction<MoveOffer<T>> offers;
    private final Arena arena;
    private final @Nullable ValueCodec<T> arrays;
    private final Deque<Runnable> ahead = new ArrayDeque<>(0);

    /** Takes a codec only for arrays. Other types take so long that the links would stand still. */
    MoveCargo(
            CallId id,
            IntFunction<MoveOffer<T>> offers,
            Arena arena,
            @Nullable ValueCodec<T> arrays) {
        super(id, 1);
        this.offers = offers;
        this.arena = arena;
        this.arrays = arrays;
    }

    @Override
    protected boolean workAhead() {
        Runnable next = ahead.poll();
        if (next != null) {
            next.run();
        }
        return next != null;
    }

    @Override
    public Peers peers(int rank) {
        return offers.apply(rank).peers();
    }

    @Override
    public long bytes(Span sent) {
        return read(sent, 0).length();
    }

    @Override
    public boolean isSmallMove(Facts facts) {
        long bytes = 0;
        for (int rank : facts.nodes().ranks(facts.nodes().own())) {
            for (Parcel parcel : offers.apply(rank).sent) {
                bytes += parcel.length();
            }
        }
        return !facts.cost().isLarge(bytes);
    }

    @Override
    protected Parcel read(Span span, int skip) {
        MoveOffer<?> offer = offers.apply(span.ranks()[0]);
        return (span.area() == Span.Area.SEND ? offer.sent : offer.received)[span.slot(0)];
    }

    @Override
    protected Parcel allocate(int bytes) {
        return arena.allocate(bytes);
    }

    @Override
    protected void store(Parcel parcel, Piece piece, int skip) {
        Span span = piece.span();
        for (int i = 0; i < span.ranks().length; i++) {
            MoveOffer<T> taker = offers.apply(span.ranks()[i]);
            int slot = span.slot(i);
            taker.received[slot] = parcel;
            if (arrays != null && piece.source() == null && parcel.length() >= AHEAD_FROM_BYTES) {
                ahead.add(() -> taker.results.set(slot, arrays.decode(parcel)));
            }
        }
    }

    @Override
    protected void storeLocally(Piece piece, int skip) {
        store(read(requireNonNull(piece.source()), skip), piece, skip);
    }
}
