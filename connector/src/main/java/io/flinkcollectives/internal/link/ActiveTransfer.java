package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** A transfer under way. */
abstract class ActiveTransfer<A> {
    final RunningCall<A> run;
    final Transfer plan;
    final int elementBytes;

    /** The elements that have been sent or stored. */
    int position;

    boolean done;

    private int pieceIndex;
    private int pieceStart;

    ActiveTransfer(RunningCall<A> run, Transfer plan) {
        this.run = run;
        this.plan = plan;
        this.elementBytes = run.call().type().bytes();
    }

    /** Moves at most one chunk, not past element {@code limit}, and tells whether it moved. */
    abstract boolean advance(int limit) throws IOException;

    /** Returns the selector operation that would let this transfer move, or 0. */
    int interest(int limit) {
        return 0;
    }

    @Nullable DataLink link() {
        return null;
    }

    /** Returns the other end's rank in the whole group. */
    final int peer() {
        return run.call().groups().worldRank(plan.peer());
    }

    /** Handles {@code count} elements of one piece, after its first {@code skip}. */
    abstract void visit(Piece piece, int skip, int count);

    /** Visits a range of the transfer's elements, piece by piece. */
    final void walk(int from, int count) {
        if (from < pieceStart) {
            pieceIndex = 0;
            pieceStart = 0;
        }
        for (int at = from, end = from + count; at < end; ) {
            Piece piece = plan.pieces().get(pieceIndex);
            int pieceEnd = pieceStart + piece.span().length();
            if (at < pieceEnd) {
                int part = Math.min(end, pieceEnd) - at;
                visit(piece, at - pieceStart, part);
                at += part;
            } else {
                pieceIndex++;
                pieceStart = pieceEnd;
            }
        }
    }

    /** Returns the size of a message's start, up to this element. */
    final long bytesUpTo(int element) {
        return Header.BYTES + (long) element * elementBytes;
    }
}
