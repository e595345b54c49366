package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.MemorySegment;

/** Passes its bytes on whenever it has a piece, so it stays small whatever is written to it. */
public final class PieceOutput extends DataOutputSerializer {
    /** Takes the start of an array that is then used again. */
    @FunctionalInterface
    public interface PieceSink {
        void accept(byte[] bytes, int length) throws IOException;
    }

    private final int pieceBytes;
    private final PieceSink sink;

    public PieceOutput(int pieceBytes, PieceSink sink) {
        super(64);
        this.pieceBytes = pieceBytes;
        this.sink = sink;
    }

    /** Passes on what is left. */
    public void drain() throws IOException {
        sink.accept(getSharedBuffer(), length());
        clear();
    }

    private int makeRoom() throws IOException {
        if (length() >= pieceBytes) {
            drain();
        }
        return pieceBytes - length();
    }

    @Override
    public void write(byte[] bytes, int from, int length) throws IOException {
        for (int done = 0, count; done < length; done += count) {
            count = Math.min(length - done, makeRoom());
            super.write(bytes, from + done, count);
        }
    }

    @Override
    public void write(MemorySegment segment, int from, int length) throws IOException {
        for (int done = 0, count; done < length; done += count) {
            count = Math.min(length - done, makeRoom());
            super.write(segment, from + done, count);
        }
    }

    @Override
    public void write(int value) throws IOException {
        makeRoom();
        super.write(value);
    }

    @Override
    public void writeChar(int value) throws IOException {
        makeRoom();
        super.writeChar(value);
    }

    @Override
    public void writeShort(int value) throws IOException {
        makeRoom();
        super.writeShort(value);
    }

    @Override
    public void writeInt(int value) throws IOException {
        makeRoom();
        super.writeInt(value);
    }

    @Override
    public void writeLong(long value) throws IOException {
        makeRoom();
        super.writeLong(value);
    }

    @Override
    public void writeUTF(String text) throws IOException {
        makeRoom();
        super.writeUTF(text);
    }
}
