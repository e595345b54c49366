package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** A transfer under way. */
abstract class ActiveTransfer {
    final Transfer plan;

    /** The elements that have been sent or stored. */
    long position;

    boolean done;

    private int pieceIndex;
    private long pieceStart;

    ActiveTransfer(Transfer plan) {
        this.plan = plan;
    }

    /** Moves at most one chunk, not past element {@code limit}, and tells whether it moved. */
    abstract boolean advance(long limit) throws IOException;

    /** Returns the selector operation that would let this transfer move, or 0. */
    int interest(long limit) {
        return 0;
    }

    @Nullable Route route() {
        return null;
    }

    /** Handles {@code count} elements of one piece, after its first {@code skip}. */
    abstract void visit(Piece piece, int skip, int count);

    /** Visits a range of the transfer's elements, piece by piece. */
    final void walk(long from, long count) {
        for (long at = from, end = from + count; at < end; ) {
            Piece piece = pieceAt(at);
            int part = (int) Math.min(end - at, piece.span().length() - skipTo(at));
            visit(piece, skipTo(at), part);
            at += part;
        }
    }

    /** Moves to the piece that has an element. */
    final Piece pieceAt(long element) {
        while (element < pieceStart) {
            pieceStart -= plan.pieces().get(--pieceIndex).span().length();
        }
        Piece piece = plan.pieces().get(pieceIndex);
        while (element >= pieceStart + piece.span().length()) {
            pieceStart += piece.span().length();
            piece = plan.pieces().get(++pieceIndex);
        }
        return piece;
    }

    /** Returns an element's index in the piece that {@link #pieceAt} has found for it. */
    final int skipTo(long element) {
        return (int) (element - pieceStart);
    }

    /**
     * Returns the caller's own memory for these bytes of a message's body, or for the first of
     * them. Null means that they go through a chunk.
     */
    @Nullable ByteBuffer window(long from, long end) {
        return null;
    }
}
