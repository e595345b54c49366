package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Span;
import io.flinkcollectives.internal.schedule.Transfer;

/** Copies or combines within this rank, a chunk at a time so that messages keep moving. */
final class ActiveLocal<A> extends ActiveTransfer<A> {
    ActiveLocal(RunningCall<A> run, Transfer plan) {
        super(run, plan);
    }

    @Override
    boolean advance(int limit) {
        int width = run.call().width();
        int count =
                Math.min(limit - position, Math.max(width, Chunks.BYTES / elementBytes))
                        / width
                        * width;
        walk(position, count);
        position += count;
        done = position == plan.length();
        return done || count > 0;
    }

    @Override
    void visit(Piece piece, int skip, int count) {
        Span source = plan.source();
        A input = run.array(source);
        int inputAt = source.at() + skip;
        Span operand = piece.operand();
        if (operand == null) {
            System.arraycopy(
                    input, inputAt, run.array(piece.span()), piece.span().at() + skip, count);
        } else {
            run.combine(piece, operand, skip, input, inputAt, count);
        }
    }
}
