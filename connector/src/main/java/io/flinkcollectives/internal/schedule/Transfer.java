package io.flinkcollectives.internal.schedule;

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
    private final List<Piece> pieces;
    private final int position;
    private final long length;
    private int trails = -1;
    private int queuesBehind = -1;

    Transfer(Action action, int peer, List<Piece> pieces, int position) {
        this.action = action;
        this.peer = peer;
        this.pieces = pieces;
        this.position = position;
        long sum = 0;
        for (Piece piece : pieces) {
            sum += piece.span().length();
        }
        this.length = sum;
    }

    /**
     * Keeps this transfer from passing an earlier one of the same length in its step. That
     * pipelines a send behind a receive, orders the receives of a fold, and guards a buffer used in
     * place.
     */
    Transfer trail(@Nullable Transfer leader) {
        trails = leader == null ? -1 : leader.position;
        return this;
    }

    void queueBehind(@Nullable Transfer earlier) {
        queuesBehind = earlier == null ? -1 : earlier.position;
    }

    public Action action() {
        return action;
    }

    /** Returns the index of the rank at the other end. */
    public int peer() {
        return peer;
    }

    public List<Piece> pieces() {
        return pieces;
    }

    public long length() {
        return length;
    }

    /** Returns the position in the step of the transfer that this one trails, or -1. */
    public int trails() {
        return trails;
    }

    /** Returns the position in the step of the message before this one on its link, or -1. */
    public int queuesBehind() {
        return queuesBehind;
    }
}
