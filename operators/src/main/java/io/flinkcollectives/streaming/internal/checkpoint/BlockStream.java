package io.flinkcollectives.streaming.internal.checkpoint;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.storage.FrozenBytes;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.SpillFiles.Extent;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import org.apache.flink.core.fs.CloseableRegistry;
import org.apache.flink.core.fs.FSDataInputStream;
import org.apache.flink.runtime.state.StreamStateHandle;
import org.jspecify.annotations.Nullable;

/**
 * A partition's bytes in the checkpoint storage. It is a sequence of ints, each with what follows
 * it:
 *
 * <pre>
 * n >= 0  a block of n bytes
 * -3      bytes in a shared file: its index, and their position and length as longs
 * -2      the next section begins
 * -1      the end
 * </pre>
 */
final class BlockStream {
    private static final int END = -1;
    private static final int NEXT_SECTION = -2;
    private static final int SHARED = -3;

    /** Bytes in one of a checkpoint's shared files. */
    record Range(int file, long position, long length) {}

    private final DataOutputStream out;
    private @Nullable Range range;

    private BlockStream(OutputStream stream) {
        this.out = new DataOutputStream(stream);
    }

    /** Writes a partition, with a reference for each page that is in a shared file. */
    static void write(
            OutputStream stream,
            byte[] head,
            List<List<FrozenBytes.FrozenPiece>> sections,
            Map<Extent, Range> shared)
            throws IOException {
        BlockStream blocks = new BlockStream(stream);
        blocks.mark(head.length);
        stream.write(head);
        for (int i = 0; i < sections.size(); i++) {
            for (FrozenBytes.FrozenPiece piece : sections.get(i)) {
                Range place = piece.lasts() ? shared.get(piece.extent()) : null;
                if (place == null) {
                    blocks.mark(piece.length());
                    piece.writeTo(stream);
                } else {
                    blocks.refer(place);
                }
            }
            blocks.mark(i + 1 < sections.size() ? NEXT_SECTION : END);
        }
    }

    /** Returns how long a partition is if it has no references. */
    static long length(byte[] head, List<List<FrozenBytes.FrozenPiece>> sections) {
        return Integer.BYTES * (1L + sections.size())
                + head.length
                + sections.stream()
                        .flatMap(List::stream)
                        .mapToLong(piece -> Integer.BYTES + piece.length())
                        .sum();
    }

    private void refer(Range next) throws IOException {
        if (range != null
                && range.file == next.file
                && range.position + range.length == next.position) {
            range = new Range(range.file, range.position, range.length + next.length);
        } else {
            endRange();
            range = next;
        }
    }

    private void mark(int code) throws IOException {
        endRange();
        out.writeInt(code);
    }

    private void endRange() throws IOException {
        if (range != null) {
            out.writeInt(SHARED);
            out.writeInt(range.file);
            out.writeLong(range.position);
            out.writeLong(range.length);
            range = null;
        }
    }

    /** Reads each section into a log of pieces. The first piece of all is the head. */
    static List<RecordLog<byte[]>> read(
            InputStream stream,
            List<StreamStateHandle> files,
            RecordStore store,
            CloseableRegistry cancellation)
            throws IOException {
        DataInputStream in = new DataInputStream(stream);
        List<RecordLog<byte[]>> sections = StatePartition.emptySections(store);
        FSDataInputStream file = null;
        int openFile = -1;
        try {
            for (int code, section = 0; (code = in.readInt()) != END; ) {
                if (code == NEXT_SECTION) {
                    section++;
                } else if (code == SHARED) {
                    int index = in.readInt();
                    if (file == null || index != openFile) {
                        close(file, cancellation);
                        file = files.get(index).openInputStream();
                        cancellation.registerCloseable(file);
                        openFile = index;
                    }
                    file.seek(in.readLong());
                    try {
                        StatePartition.copy(
                                new DataInputStream(file), in.readLong(), sections.get(section));
                    } catch (EOFException e) {
                        throw new IOException(
                                "The checkpoint is damaged: this file is too short: "
                                        + files.get(index),
                                e);
                    }
                } else if (code >= 0) {
                    StatePartition.copy(in, code, sections.get(section));
                } else {
                    throw new IOException(
                            "The checkpoint is damaged: it has a block of length " + code);
                }
            }
        } finally {
            close(file, cancellation);
        }
        return sections;
    }

    private static void close(@Nullable InputStream file, CloseableRegistry cancellation)
            throws IOException {
        if (cancellation.unregisterCloseable(file)) {
            requireNonNull(file).close();
        }
    }
}
