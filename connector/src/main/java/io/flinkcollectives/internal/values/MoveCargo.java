package io.flinkcollectives.internal.values;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.link.Parcel;
import io.flinkcollectives.internal.link.ValueCargo;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Span;
import io.flinkcollectives.spi.Peers;
import io.flinkcollectives.spi.TaggedValues;
import java.util.List;
import java.util.function.IntFunction;

/** The parcels of a move. Each rank serializes and reads its own, and workers only carry them. */
final class MoveCargo extends ValueCargo {
    /**
     * One rank's parcels to and from other nodes, by slot.
     *
     * @param local what the ranks of its own node take
     */
    @SuppressWarnings("ArrayRecordComponent")
    record MoveOffer<T>(
            Peers peers, List<TaggedValues<T>> local, Parcel[] sent, Parcel[] received) {}

    private final IntFunction<? extends MoveOffer<?>> offers;
    private final Arena arena;

    MoveCargo(CallId id, IntFunction<? extends MoveOffer<?>> offers, Arena arena) {
        super(id, 1);
        this.offers = offers;
        this.arena = arena;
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
            offers.apply(span.ranks()[i]).received()[span.slot(i)] = parcel;
        }
    }

    @Override
    protected void storeLocally(Piece piece, int skip) {
        store(read(requireNonNull(piece.source()), skip), piece, skip);
    }
}
