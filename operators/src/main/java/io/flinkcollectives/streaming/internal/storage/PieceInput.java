package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import java.io.InputStream;
import org.apache.flink.util.function.SupplierWithException;
import org.jspecify.annotations.Nullable;

/** Reads pieces in turn, so that a large record is never on the heap as bytes too. */
public final class PieceInput extends InputStream {
    private SupplierWithException<byte @Nullable [], IOException> pieces;
    private byte[] piece = {};
    private int position;

    /** Makes a stream that ends where the supplier gives null. */
    public PieceInput(SupplierWithException<byte @Nullable [], IOException> pieces) {
        this.pieces = pieces;
    }

    /** Returns what is left of the current piece, which is 0 only at the end. */
    @Override
    public int available() throws IOException {
        for (byte[] next; position == piece.length && (next = pieces.get()) != null; ) {
            piece = next;
            position = 0;
        }
        return piece.length - position;
    }

    /** Kryo remembers the stream that it read last, which must not keep the pieces. */
    @Override
    public void close() {
        pieces = () -> null;
        piece = new byte[0];
        position = 0;
    }

    @Override
    public int read() throws IOException {
        return available() == 0 ? -1 : piece[position++] & 0xFF;
    }

    @Override
    public int read(byte[] into, int at, int length) throws IOException {
        int done = 0;
        for (int count; done < length && (count = Math.min(length - done, available())) > 0; ) {
            System.arraycopy(piece, position, into, at + done, count);
            position += count;
            done += count;
        }
        return done == 0 && length > 0 ? -1 : done;
    }
}
