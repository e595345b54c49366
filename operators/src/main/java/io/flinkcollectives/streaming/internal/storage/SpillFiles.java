package io.flinkcollectives.streaming.internal.storage;

import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.UUID;
import java.util.stream.LongStream;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingConsumer;

/** One operator's temporary files. Each is deleted once all its extents are freed. */
public final class SpillFiles {
    private static final long FILE_BYTES = 256 << 20;

    /** The JDK copies through a direct buffer as large as each request, and keeps that. */
    private static final int IO_BYTES = 64 << 10;

    private static final class SpillFile {
        final FileChannel channel;
        long length;
        int extents;

        SpillFile(FileChannel channel) {
            this.channel = channel;
        }
    }

    /** Bytes in a spill file. */
    public record Extent(SpillFile file, long position, int length) {
        /** Fills a part of this extent with the start of an array. */
        public void put(int offset, byte[] bytes, int count) throws IOException {
            write(file, position + offset, bytes, count);
        }

        public byte[] read(int offset, int count) throws IOException {
            byte[] bytes = new byte[count];
            for (int done = 0, more; done < count; done += more) {
                more = file.channel.read(part(bytes, done, count), position + offset + done);
                if (more < 0) {
                    throw new EOFException("A spill file has been cut short");
                }
            }
            return bytes;
        }

        public void writeTo(OutputStream out) throws IOException {
            for (int done = 0, count; done < length; done += count) {
                count = Math.min(IO_BYTES, length - done);
                out.write(read(done, count));
            }
        }

        InputStream stream() {
            PrimitiveIterator.OfLong starts =
                    LongStream.iterate(0, at -> at < length, at -> at + IO_BYTES).iterator();
            return new PieceInput(
                    () -> {
                        if (!starts.hasNext()) {
                            return null;
                        }
                        int at = (int) starts.nextLong();
                        return read(at, Math.min(IO_BYTES, length - at));
                    });
        }
    }

    private final File[] directories;
    private final List<SpillFile> files = new ArrayList<>();
    private final PieceOutput out = new PieceOutput(IO_BYTES, this::appendPiece);
    private int filesMade;
    private long bytes;

    SpillFiles(File[] directories) {
        this.directories = directories;
    }

    long bytes() {
        return bytes;
    }

    /** Returns the extent of all that the writer writes. */
    public Extent append(ThrowingConsumer<DataOutputView, IOException> writer) throws IOException {
        SpillFile file = current();
        long start = file.length;
        writer.accept(out);
        out.drain();
        return count(new Extent(file, start, Math.toIntExact(file.length - start)));
    }

    private void appendPiece(byte[] piece, int length) throws IOException {
        write(last(), last().length, piece, length);
        last().length += length;
    }

    /** Returns an extent for {@link Extent#put} to fill. */
    public Extent allocate(int length) throws IOException {
        SpillFile file = current();
        file.length += length;
        return count(new Extent(file, file.length - length, length));
    }

    /** Makes an extent last until it has been freed once more. */
    void keep(Extent extent) {
        count(extent);
    }

    private Extent count(Extent extent) {
        extent.file.extents++;
        bytes += extent.length;
        return extent;
    }

    private static void write(SpillFile file, long position, byte[] bytes, int count)
            throws IOException {
        for (int done = 0; done < count; ) {
            done += file.channel.write(part(bytes, done, count), position + done);
        }
    }

    private static ByteBuffer part(byte[] bytes, int from, int end) {
        return ByteBuffer.wrap(bytes, from, Math.min(IO_BYTES, end - from));
    }

    /** Tells whether the next extent will be in the same file as this one. */
    boolean isInCurrentFile(Extent extent) {
        return extent.file == last() && last().length < FILE_BYTES;
    }

    private SpillFile last() {
        return files.get(files.size() - 1);
    }

    private SpillFile current() throws IOException {
        if (files.isEmpty() || last().length >= FILE_BYTES) {
            Path path =
                    directories[Math.floorMod(filesMade++, directories.length)]
                            .toPath()
                            .resolve("collectives-" + UUID.randomUUID());
            files.add(
                    new SpillFile(
                            FileChannel.open(
                                    path,
                                    StandardOpenOption.CREATE_NEW,
                                    StandardOpenOption.READ,
                                    StandardOpenOption.WRITE,
                                    StandardOpenOption.DELETE_ON_CLOSE)));
        }
        return last();
    }

    public void free(Extent extent) {
        bytes -= extent.length;
        if (--extent.file.extents == 0) {
            files.remove(extent.file);
            IOUtils.closeQuietly(extent.file.channel);
        }
    }

    void close() {
        files.forEach(file -> IOUtils.closeQuietly(file.channel));
    }
}
