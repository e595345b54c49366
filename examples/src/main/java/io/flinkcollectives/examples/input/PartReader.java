package io.flinkcollectives.examples.input;

import io.flinkcollectives.examples.support.ExampleException;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.apache.commons.io.IOUtils;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.src.util.SingletonResultIterator;
import org.apache.flink.core.fs.FSDataInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the lines that start in one part of a file, a chunk at a time. Each record comes with the
 * bytes of the file that it stands for. Offsets count unpacked bytes, and a compressed file is one
 * part.
 */
final class PartReader<T> implements BulkFormat.Reader<Tuple2<Long, T>> {
    static final int CHUNK_BYTES = 512 << 10;
    private static final int LONGEST_LINE = 1 << 30;

    private final FileSourceSplit part;
    private final String name;
    private final LineParser<T> parser;
    private final Compression compression;
    private final FSDataInputStream file;
    private final long end;
    private @Nullable InputStream text;

    /** It holds the text from the offset on, and has one more byte for a last line's end. */
    private byte[] chunk = new byte[CHUNK_BYTES + 1];

    private int filled;
    private long offset;
    private long reported;

    PartReader(FileSourceSplit part, String name, LineParser<T> parser) throws IOException {
        this.part = part;
        this.name = name;
        this.parser = parser;
        compression = Compression.of(part.path());
        end = compression == Compression.NONE ? part.offset() + part.length() : Long.MAX_VALUE;
        offset =
                part.getReaderPosition().map(CheckpointedPosition::getOffset).orElse(part.offset());
        file = part.path().getFileSystem().open(part.path());
    }

    @Override
    public BulkFormat.@Nullable RecordIterator<Tuple2<Long, T>> readBatch() throws IOException {
        try {
            if (text == null) {
                text = openAtLine();
            }
            int length = offset < end ? fill(text) : 0;
            if (length == 0) {
                return null;
            }
            T record = parse(length);
            System.arraycopy(chunk, length, chunk, 0, filled - length);
            filled -= length;
            offset += length;
            long before = reported;
            reported = compression == Compression.NONE ? offset : file.getPos();
            SingletonResultIterator<Tuple2<Long, T>> batch = new SingletonResultIterator<>();
            batch.set(Tuple2.of(reported - before, record), offset, 0);
            return batch;
        } catch (IOException e) {
            // Only the innermost cause is printed, so that must name the file.
            IOException named = new IOException(name + " is damaged or unreadable: " + e);
            named.addSuppressed(e);
            throw named;
        }
    }

    /** Moves the offset to the first line that starts there or later. */
    private InputStream openAtLine() throws IOException {
        if (compression != Compression.NONE) {
            InputStream unpacked = compression.unpack(file);
            IOUtils.skip(unpacked, offset);
            reported = offset == 0 ? 0 : file.getPos();
            return unpacked;
        }
        InputStream buffered = new BufferedInputStream(file);
        if (offset > 0) {
            file.seek(offset - 1);
            for (int b;
                    offset < end && (b = buffered.read()) >= 0 && !Tokens.endsLine((byte) b); ) {
                offset++;
            }
        }
        reported = offset;
        return buffered;
    }

    /** Reads on, and returns the length of the chunk's whole lines that start in this part. */
    private int fill(InputStream in) throws IOException {
        while (true) {
            int capacity = chunk.length - 1;
            filled += in.readNBytes(chunk, filled, capacity - filled);
            if (filled > 0 && filled < capacity && !Tokens.endsLine(chunk[filled - 1])) {
                chunk[filled++] = '\n';
            }
            for (long i = end - offset - 1; i < filled; i++) {
                if (Tokens.endsLine(chunk[(int) i])) {
                    return (int) i + 1;
                }
            }
            int length = filled;
            while (length > 0 && !Tokens.endsLine(chunk[length - 1])) {
                length--;
            }
            if (length > 0 || filled == 0) {
                return length;
            }
            if (capacity == LONGEST_LINE) {
                throw atLine(offset, "the line is longer than 1 GiB");
            }
            chunk = Arrays.copyOf(chunk, 2 * capacity + 1);
        }
    }

    private T parse(int length) throws IOException {
        try {
            return parser.parse(new Tokens(chunk, length, offset == 0));
        } catch (Tokens.Malformed e) {
            throw atLine(offset + e.position, e.getMessage());
        }
    }

    /** No reader knows the lines before its part, so an error counts them from the start. */
    private ExampleException atLine(long position, @Nullable String message) throws IOException {
        long line = 1;
        try (InputStream raw = part.path().getFileSystem().open(part.path());
                InputStream in = compression.unpack(raw)) {
            byte last = 0;
            for (long left = position; left > 0; left -= CHUNK_BYTES) {
                for (byte b : in.readNBytes((int) Math.min(left, CHUNK_BYTES))) {
                    line += b == '\r' || (b == '\n' && last != '\r') ? 1 : 0;
                    last = b;
                }
            }
        }
        return new ExampleException(name + ", line " + line + ": " + message);
    }

    @Override
    public void close() throws IOException {
        (text == null ? file : text).close();
    }
}
