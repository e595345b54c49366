package io.flinkcollectives.internal.link;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.internal.call.Call;
import io.flinkcollectives.internal.call.Layout;
import io.flinkcollectives.internal.element.Chunk;
import io.flinkcollectives.internal.element.Tiles;
import io.flinkcollectives.internal.element.View;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Span;
import java.nio.ByteBuffer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes spans in the buffers of a node's ranks. No other part of a schedule's run
 * touches an element.
 *
 * @param <A> the array type
 */
public final class SpanAccess<A> {
    private final Call<A> own;
    private final IntFunction<Call<A>> calls;
    private final Tiles<A> tiles;
    private final A scratch;

    /** Takes this rank's call, and those of its node's ranks by index. */
    public SpanAccess(Call<A> own, IntFunction<Call<A>> calls, Tiles<A> tiles, int scratchLength) {
        this.own = own;
        this.calls = calls;
        this.tiles = tiles;
        this.scratch = tiles.scratch(scratchLength);
    }

    private Layout<A> layout(Span span, int position) {
        Call<A> call = calls.apply(span.ranks()[position]);
        return span.area() == Span.Area.SEND ? call.send() : call.receive();
    }

    private Object data(Span span, int position) {
        return span.area() == Span.Area.SCRATCH ? scratch : layout(span, position).data();
    }

    private int at(Span span, int position) {
        return span.at()
                + (span.area() == Span.Area.SCRATCH
                        ? 0
                        : layout(span, position).at(span.slot(position)));
    }

    /** Packs a part of a span, which may cut an op's element. */
    public void pack(Span span, int skip, int count, Chunk chunk) {
        if (!span.folds() && !View.isScattered(data(span, 0))) {
            chunk.pack(own.type(), data(span, 0), at(span, 0) + skip, count);
            return;
        }
        int width = own.width();
        int tileLength = tiles.length(width);
        A tile = tiles.fold(tileLength);
        for (int from = skip, end = skip + count, part; from < end; from += part) {
            int cut = from % width;
            part = Math.min(tileLength - cut, end - from);
            fold(span, from - cut, (cut + part + width - 1) / width * width, tile, 0);
            chunk.pack(own.type(), tile, cut, part);
        }
    }

    /** Stores or combines whole elements from a chunk. */
    public void unpack(Chunk chunk, Piece piece, int skip, int count) {
        Span operand = piece.operand();
        Object out = data(piece.span(), 0);
        int outAt = at(piece.span(), 0) + skip;
        if (operand != null && own.requiredOp().worksOn(out) && !operand.folds()) {
            store(chunk.view(own.type()), chunk.advance(own.type(), count), piece, skip, count);
            return;
        }
        // Ranges with equal indexes combine without a detour through tiles.
        if (operand == null
                ? !View.isScattered(out)
                : (!operand.folds()
                        && !(out instanceof View)
                        && at(operand, 0) + skip == outAt
                        && data(operand, 0) != out)) {
            chunk.unpack(own.type(), out, outAt, count);
            store(out, outAt, piece, skip, count);
            return;
        }
        int tileLength = tiles.length(own.width());
        A tile = tiles.fold(tileLength);
        for (int at = 0, part; at < count; at += part) {
            part = Math.min(tileLength, count - at);
            chunk.unpack(own.type(), tile, 0, part);
            store(tile, 0, piece, skip + at, part);
        }
    }

    /**
     * Returns the memory of a part of a piece, or of its start, if a socket can use that in place
     * of a chunk. Whether it can is the same for all parts.
     */
    @Nullable ByteBuffer window(Piece piece, int skip, int count, int minBytes) {
        Span span = piece.span();
        Object data = data(span, 0);
        return span.folds()
                        || piece.operand() != null
                        || Math.min(span.length(), View.runOf(data, 0))
                                < minBytes / own.type().bytes()
                ? null
                : View.wireOf(data, at(span, 0) + skip, Math.min(count, span.length() - skip));
    }

    /** Gives a piece's other ranks what has arrived in its {@link #window}. */
    void handOut(Piece piece, int skip, int count) {
        store(data(piece.span(), 0), at(piece.span(), 0) + skip, piece, skip, count);
    }

    /** Does a part of a local transfer. */
    public void local(Piece piece, int skip, int count) {
        Span source = requireNonNull(piece.source());
        Span operand = piece.operand();
        if (!source.folds() && (operand == null || !operand.folds())) {
            store(data(source, 0), at(source, 0) + skip, piece, skip, count);
            return;
        }
        int tileLength = tiles.length(own.width());
        for (int from = skip, end = skip + count, part; from < end; from += part) {
            part = Math.min(tileLength, end - from);
            if (source.folds()) {
                A tile = tiles.fold(tileLength);
                fold(source, from, part, tile, 0);
                store(tile, 0, piece, from, part);
            } else {
                store(data(source, 0), at(source, 0) + from, piece, from, part);
            }
        }
    }

    private void fold(Span span, int skip, int count, Object out, int outAt) {
        Object partial = data(span, 0);
        int partialAt = at(span, 0) + skip;
        if (!span.folds()) {
            View.copy(partial, partialAt, out, outAt, count);
            return;
        }
        for (int i = 1; i < span.ranks().length; i++) {
            own.requiredOp()
                    .combine(
                            tiles,
                            partial,
                            partialAt,
                            data(span, i),
                            at(span, i) + skip,
                            out,
                            outAt,
                            count);
            partial = out;
            partialAt = outAt;
        }
    }

    /** Combines an input with a piece's operand, and writes that to each of its ranks. */
    private void store(Object input, int inputAt, Piece piece, int skip, int count) {
        Span span = piece.span();
        Span operand = piece.operand();
        Object result = input;
        int resultAt = inputAt;
        if (operand != null) {
            Object other = operand.folds() ? tiles.spare(count) : data(operand, 0);
            int otherAt = operand.folds() ? 0 : at(operand, 0) + skip;
            if (operand.folds()) {
                fold(operand, skip, count, other, 0);
            }
            result = data(span, 0);
            resultAt = at(span, 0) + skip;
            if (piece.operandFirst()) {
                own.requiredOp()
                        .combine(tiles, other, otherAt, input, inputAt, result, resultAt, count);
            } else {
                own.requiredOp()
                        .combine(tiles, input, inputAt, other, otherAt, result, resultAt, count);
            }
        }
        for (int i = operand == null ? 0 : 1; i < span.ranks().length; i++) {
            View.copy(result, resultAt, data(span, i), at(span, i) + skip, count);
        }
    }
}
