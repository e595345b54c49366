package io.flinkcollectives.internal.schedule;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A part of a transfer. A send reads {@code span}. Other transfers write their input to it, after
 * combining it with {@code operand} if there is one.
 *
 * @param operandFirst whether the operand stands on the left
 * @param source the input of a local transfer
 */
public record Piece(
        Span span, @Nullable Span operand, boolean operandFirst, @Nullable Span source) {
    Piece(Span span, @Nullable Span operand, boolean operandFirst) {
        this(span, operand, operandFirst, null);
    }

    static Piece of(Span span) {
        return new Piece(span, null, false);
    }

    static List<Piece> all(List<Span> spans) {
        List<Piece> pieces = new ArrayList<>(spans.size());
        spans.forEach(span -> pieces.add(of(span)));
        return pieces;
    }

    Piece from(Span input) {
        return new Piece(span, operand, operandFirst, input);
    }
}
