package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.element.Chunk;
import io.flinkcollectives.internal.schedule.Piece;
import io.flinkcollectives.internal.schedule.Transfer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;

/** Packs a message chunk by chunk. If another send takes its chunk, it packs that part again. */
final class ActiveSend<A> extends ActiveTransfer<A> {
    /** After losing a chunk, pack little: the socket was full, and may still be. */
    private static final int PROBE_BYTES = 32 << 10;

    private final DataLink link;
    private final int chunkNumber;
    private final Chunk chunk;
    private long sent;
    private long packed;

    ActiveSend(RunningCall<A> run, Transfer plan, DataLink link) {
        super(run, plan);
        this.link = link;
        this.chunkNumber = run.chunks().assign();
        this.chunk = run.chunks().forSending(chunkNumber);
    }

    @Override
    boolean advance(int limit) throws IOException {
        long before = sent;
        if (sent < bytesUpTo(limit) && (limit > 0 || plan.length() == 0)) {
            if (!run.chunks().claim(chunkNumber, this) || sent == packed) {
                int room = chunk.bytes().capacity();
                pack(limit, sent == packed ? room : Math.min(room, PROBE_BYTES));
            }
            sent += link.write(chunk.bytes());
            position = (int) (Math.max(0, sent - Header.BYTES) / elementBytes);
        }
        done = link.flush() && sent == bytesUpTo(plan.length());
        return done || sent > before;
    }

    private void pack(int limit, int maxBytes) {
        ByteBuffer bytes = chunk.bytes().clear();
        long start = sent < Header.BYTES ? 0 : bytesUpTo(position);
        if (start == 0) {
            Header.write(bytes, run.id(), plan.length(), plan.shape());
        }
        walk(position, Math.min(limit - position, (maxBytes - bytes.position()) / elementBytes));
        packed = start + bytes.position();
        bytes.flip().position((int) (sent - start));
    }

    @Override
    void visit(Piece piece, int skip, int count) {
        chunk.pack(run.call().type(), run.array(piece.span()), piece.span().at() + skip, count);
    }

    @Override
    int interest(int limit) {
        return position < limit || limit == plan.length() ? SelectionKey.OP_WRITE : 0;
    }

    @Override
    DataLink link() {
        return link;
    }
}
