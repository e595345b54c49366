package io.flinkcollectives.internal.schedule;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A part of a transfer. A send reads {@code span}. Other transfers write their input to it, after
 * combining it with {@code operand} if there is one.
 *
 * @param operandFirst whether the operand stands on the left
 */
public record Piece(Span span, @Nullable Span operand, boolean operandFirst) {
    static Piece of(Span span) {
        return new Piece(span, null, false);
    }

    static List<Piece> all(List<Span> spans) {
        return spans.stream().map(Piece::of).toList();
    }
}
