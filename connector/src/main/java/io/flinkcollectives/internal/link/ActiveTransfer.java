package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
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
        while (from < pieceStart) {
            pieceStart -= plan.pieces().get(--pieceIndex).span().length();
        }
        for (long at = from, end = from + count; at < end; ) {
            Piece piece = plan.pieces().get(pieceIndex);
            long pieceEnd = pieceStart + piece.span().length();
            if (at < pieceEnd) {
                int part = (int) (Math.min(end, pieceEnd) - at);
                visit(piece, (int) (at - pieceStart), part);
                at += part;
            } else {
                pieceIndex++;
                pieceStart = pieceEnd;
            }
        }
    }
}
