package io.flinkcollectives.internal.schedule;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** One message, or one local copy or combine, within a step. */
public final class Transfer {
    /** Where a transfer's input comes from, or its output goes. */
    public enum Action {
        SEND,
        RECEIVE,
        LOCAL
    }

    private final Action action;
    private final int peer;
    private final @Nullable Span source;
    private final List<Piece> pieces;
    private final int position;
    private final int length;
    private final int shape;
    private int trails = -1;

    Transfer(Action action, int peer, @Nullable Span source, List<Piece> pieces, int position) {
        this.action = action;
        this.peer = peer;
        this.source = source;
        this.pieces = pieces;
        this.position = position;
        int sum = 0;
        int hash = 0;
        for (Piece piece : pieces) {
            sum = Math.addExact(sum, piece.span().length());
            hash = hash * 0x9E3779B1 + piece.span().length();
        }
        this.length = sum;
        this.shape = hash;
    }

    /**
     * Keeps this transfer from passing another of the same length in its step. That pipelines a
     * send behind a receive, orders the receives of a fold, and guards a buffer used in place.
     */
    Transfer trail(@Nullable Transfer leader) {
        trails = leader == null ? -1 : leader.position;
        return this;
    }

    public Action action() {
        return action;
    }

    /** Returns the other end's index. */
    public int peer() {
        return peer;
    }

    /** Returns the input of a local transfer. */
    public Span source() {
        return requireNonNull(source);
    }

    public List<Piece> pieces() {
        return pieces;
    }

    public int length() {
        return length;
    }

    /** Returns a hash of the pieces' lengths, which both ends of a message must agree on. */
    public int shape() {
        return shape;
    }

    /** Returns the position in the step of the transfer that this one trails, or -1. */
    public int trails() {
        return trails;
    }

    /** Tells whether this message must wait for the one before it in its step, on the same link. */
    public boolean queuesBehind(Transfer previous) {
        return action != Action.LOCAL && action == previous.action && peer == previous.peer;
    }
}
