package io.flinkcollectives.streaming.internal.storage;

import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.IOUtils;

/** One operator's share of the heap budget, and its spill files. One thread uses it. */
public final class RecordStore implements AutoCloseable {
    /** All ranks of a JVM share a fifth of the heap. */
    private static final AtomicLong FREE_BYTES =
            new AtomicLong(Runtime.getRuntime().maxMemory() / 5);

    /** A sort's input may fill the budget, and spilling every message would be slow. */
    public static final long OVERDRAFT_BYTES = Runtime.getRuntime().maxMemory() / 8;

    private static final long FILE_BYTES = 256 << 20;

    /** The JDK copies through a direct buffer as large as each request, and keeps that. */
    private static final int IO_BYTES = 256 << 10;

    private static final class SpillFile {
        final FileChannel channel;
        long length;
        int extents;

        SpillFile(FileChannel channel) {
            this.channel = channel;
        }
    }

    /** Bytes in a spill file. */
    public record Extent(SpillFile file, long position, int length) {}

    private final File[] directories;
    private final AtomicLong freeBytes;
    private final List<SpillFile> files = new ArrayList<>();
    private final DataOutputSerializer buffer = new DataOutputSerializer(64);
    private int filesMade;
    private long heapBytes;
    private long spilledBytes;

    public RecordStore(File[] directories) {
        this(directories, FREE_BYTES);
    }

    public RecordStore(File[] directories, AtomicLong freeBytes) {
        this.directories = directories;
        this.freeBytes = freeBytes;
    }

    public <T> RecordLog<T> newLog(TypeSerializer<T> serializer) {
        return new RecordLog<>(this, serializer, new SizeEstimator<>(serializer));
    }

    public long spilledBytes() {
        return spilledBytes;
    }

    boolean reserve(long bytes) {
        heapBytes += bytes;
        if (freeBytes.addAndGet(-bytes) >= 0) {
            return true;
        }
        unreserve(bytes);
        return false;
    }

    /** Counts bytes that are held already, and tells whether the overdraft covers them. */
    public boolean overdraw(long bytes) {
        heapBytes += bytes;
        return freeBytes.addAndGet(-bytes) >= -OVERDRAFT_BYTES;
    }

    public void unreserve(long bytes) {
        heapBytes -= bytes;
        freeBytes.addAndGet(bytes);
    }

    <T> Extent spill(Iterable<T> values, TypeSerializer<T> serializer) throws IOException {
        buffer.clear();
        for (T value : values) {
            Nullables.write(value, serializer, buffer);
        }
        return write(buffer);
    }

    public Extent write(DataOutputSerializer bytes) throws IOException {
        SpillFile file = files.isEmpty() || last().length >= FILE_BYTES ? newFile() : last();
        Extent extent = new Extent(file, file.length, bytes.length());
        for (int done = 0; done < extent.length; ) {
            done +=
                    file.channel.write(
                            ByteBuffer.wrap(
                                    bytes.getSharedBuffer(),
                                    done,
                                    Math.min(IO_BYTES, extent.length - done)),
                            extent.position + done);
        }
        file.length += extent.length;
        file.extents++;
        spilledBytes += extent.length;
        return extent;
    }

    private SpillFile last() {
        return files.get(files.size() - 1);
    }

    private SpillFile newFile() throws IOException {
        Path path =
                directories[filesMade++ % directories.length]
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
        return last();
    }

    <T> Object[] load(Extent extent, TypeSerializer<T> serializer) {
        return Nullables.readAll(serializer, read(extent)).toArray();
    }

    public byte[] read(Extent extent) {
        byte[] bytes = new byte[extent.length];
        try {
            for (int done = 0, count; done < bytes.length; done += count) {
                count =
                        extent.file.channel.read(
                                ByteBuffer.wrap(
                                        bytes, done, Math.min(IO_BYTES, bytes.length - done)),
                                extent.position + done);
                if (count < 0) {
                    throw new EOFException("A spill file has been cut short");
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes;
    }

    void free(Extent extent) {
        spilledBytes -= extent.length;
        if (--extent.file.extents == 0) {
            files.remove(extent.file);
            IOUtils.closeQuietly(extent.file.channel);
        }
    }

    @Override
    public void close() {
        unreserve(heapBytes);
        files.forEach(file -> IOUtils.closeQuietly(file.channel));
    }
}
