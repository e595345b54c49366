package io.flinkcollectives.streaming.internal.storage;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.IOException;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Bytes for a checkpoint, which no longer change and which another thread may read. They are on the
 * heap while the budget has room, and else in the spill files.
 */
public final class FrozenBytes {
    public static final int PIECE_BYTES = 256 << 10;

    /** A checkpoint may always hold so much, and so needs no file for a small state. */
    private static final int FREE_BYTES = 16 << 10;

    /**
     * Bytes on the heap, or else in an extent.
     *
     * @param lasts whether it is a page, which later checkpoints may hold too
     */
    @SuppressWarnings("ArrayRecordComponent")
    public record FrozenPiece(byte @Nullable [] bytes, @Nullable Extent extent, boolean lasts) {
        public int length() {
            return bytes != null ? bytes.length : requireNonNull(extent).length();
        }

        public void writeTo(OutputStream out) throws IOException {
            if (bytes != null) {
                out.write(bytes);
            } else {
                requireNonNull(extent).writeTo(out);
            }
        }
    }

    private final RecordStore store;
    private final List<FrozenPiece> pieces = new ArrayList<>();
    private final PieceOutput out = new PieceOutput(PIECE_BYTES - Long.BYTES, this::addPiece);
    private final PieceOutput.PieceSink listener;
    private long reserved;

    public FrozenBytes(RecordStore store) {
        this(store, (bytes, length) -> {});
    }

    /** The listener sees each piece of what is written to {@link #out}. */
    public FrozenBytes(RecordStore store, PieceOutput.PieceSink listener) {
        this.store = store;
        this.listener = listener;
    }

    public DataOutputView out() {
        return out;
    }

    private void addPiece(byte[] bytes, int length) throws IOException {
        if (length > PIECE_BYTES) {
            for (int from = 0; from < length; from += PIECE_BYTES) {
                int to = Math.min(length, from + PIECE_BYTES);
                addPiece(Arrays.copyOfRange(bytes, from, to), to - from);
            }
        }
        if (length == 0 || length > PIECE_BYTES) {
            return;
        }
        listener.accept(bytes, length);
        boolean free = pieces.isEmpty() && length <= FREE_BYTES;
        if (free || store.reserve(length)) {
            reserved += free ? 0 : length;
            pieces.add(new FrozenPiece(Arrays.copyOf(bytes, length), null, false));
        } else {
            pieces.add(
                    new FrozenPiece(
                            null,
                            store.files().append(file -> file.write(bytes, 0, length)),
                            false));
        }
    }

    void addPage(Extent page) throws IOException {
        out.drain();
        store.files().keep(page);
        pieces.add(new FrozenPiece(null, page, true));
    }

    /** Writes a part behind its length, a long, so that a reader can skip it. */
    public void writeWithLength(ThrowingConsumer<FrozenBytes, IOException> writer)
            throws IOException {
        FrozenBytes part = new FrozenBytes(store);
        try {
            writer.accept(part);
            out.writeLong(part.pieces().stream().mapToLong(FrozenPiece::length).sum());
            pieces().addAll(part.pieces);
            reserved += part.reserved;
            part.pieces.clear();
        } finally {
            part.release();
        }
    }

    /** Ends the piece that is being written, and returns all. */
    public List<FrozenPiece> pieces() throws IOException {
        out.drain();
        return pieces;
    }

    /** Puts an empty piece in the place of one that is saved elsewhere. */
    public void leaveOut(int index) {
        FrozenPiece piece = pieces.set(index, new FrozenPiece(new byte[0], null, false));
        if (piece.extent != null) {
            store.files().free(piece.extent);
        } else {
            long bytes = Math.min(reserved, piece.length());
            reserved -= bytes;
            store.unreserve(bytes);
        }
    }

    /** Only the operator's thread may call this. */
    public void release() {
        for (int i = 0; i < pieces.size(); i++) {
            leaveOut(i);
        }
        pieces.clear();
    }
}
