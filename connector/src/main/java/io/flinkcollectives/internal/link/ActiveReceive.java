package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.element.Chunk;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Span;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;

/** Reads exactly one message, and stores or combines each chunk while it is in the cache. */
final class ActiveReceive<A> extends ActiveTransfer<A> {
    private static final byte[] NONE = {};

    private final DataLink link;
    private final Chunk chunk;
    private final int width;
    private long received;
    private boolean headerRead;

    /** The start of a header or an element, kept because all receives share one chunk. */
    private byte[] rest = NONE;

    ActiveReceive(RunningCall<A> run, Transfer plan, DataLink link) {
        super(run, plan);
        this.link = link;
        this.width = run.call().width();
        this.chunk = run.chunks().forReceiving(width * elementBytes);
    }

    @Override
    boolean advance(int limit) throws IOException {
        if (interest(limit) == 0) {
            return false;
        }
        ByteBuffer bytes = chunk.bytes().clear().put(rest);
        bytes.limit((int) Math.min(bytes.capacity(), rest.length + bytesUpTo(limit) - received));
        int count = link.read(bytes);
        if (count == 0) {
            return false;
        }
        received += count;
        bytes.flip();
        if (!headerRead && bytes.remaining() >= Header.BYTES) {
            Header.expect(bytes, run.id(), plan.length(), plan.shape(), peer(), run.self());
            headerRead = true;
        }
        if (headerRead) {
            int elements = bytes.remaining() / (elementBytes * width) * width;
            walk(position, elements);
            position += elements;
            done = position == plan.length();
        }
        rest = bytes.hasRemaining() ? new byte[bytes.remaining()] : NONE;
        bytes.get(rest);
        return true;
    }

    @Override
    void visit(Piece piece, int skip, int count) {
        Primitive<A> type = run.call().type();
        Span operand = piece.operand();
        A out = run.array(piece.span());
        int outAt = piece.span().at() + skip;
        // Ranges with equal indexes combine without a detour through tiles.
        if (operand == null || (operand.at() == piece.span().at() && run.array(operand) != out)) {
            chunk.unpack(type, out, outAt, count);
            if (operand != null) {
                run.combine(piece, operand, skip, out, outAt, count);
            }
            return;
        }
        int tileLength = run.tiles().length(width);
        A tile = run.tiles().fold(tileLength);
        for (int at = 0, part; at < count; at += part) {
            part = Math.min(tileLength, count - at);
            chunk.unpack(type, tile, 0, part);
            run.combine(piece, operand, skip + at, tile, 0, part);
        }
    }

    @Override
    int interest(int limit) {
        return received < bytesUpTo(limit) ? SelectionKey.OP_READ : 0;
    }

    @Override
    DataLink link() {
        return link;
    }
}
