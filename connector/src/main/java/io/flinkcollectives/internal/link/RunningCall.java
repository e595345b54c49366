package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.element.Operation;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Span;

/** What the transfers of one running call share. */
record RunningCall<A>(Call<A> call, CallId id, Tiles<A> tiles, A scratch, Chunks chunks) {
    /** Returns this rank in the whole group. */
    int self() {
        return call.groups().worldRank(call.groups().self());
    }

    A array(Span span) {
        return switch (span.area()) {
            case SEND -> call.send().array();
            case RECEIVE -> call.receive().array();
            case SCRATCH -> scratch;
        };
    }

    /** Combines a part of a piece's input with its operand, into the piece's span. */
    void combine(Piece piece, Span operand, int skip, A input, int inputAt, int count) {
        Operation op = call.requiredOp();
        A out = array(piece.span());
        int outAt = piece.span().at() + skip;
        A other = array(operand);
        int otherAt = operand.at() + skip;
        if (piece.operandFirst()) {
            op.combine(tiles, other, otherAt, input, inputAt, out, outAt, count);
        } else {
            op.combine(tiles, input, inputAt, other, otherAt, out, outAt, count);
        }
    }
}
