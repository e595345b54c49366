package io.flinkcollectives.streaming.internal.recipes;

import static java.util.Objects.requireNonNull;

import java.io.Closeable;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/** A temporary file that is made when it is first written. */
final class SpillFile implements Closeable {
    private final Path directory;
    private @Nullable Path path;
    private @Nullable RandomAccessFile file;

    SpillFile(Path directory) {
        this.directory = directory;
    }

    /** Returns where the bytes went. */
    long append(byte[] bytes) throws IOException {
        if (file == null) {
            path = Files.createTempFile(directory, "collectives-sort-", null);
            file = new RandomAccessFile(path.toFile(), "rw");
        }
        long position = file.length();
        file.seek(position);
        file.write(bytes);
        return position;
    }

    byte[] read(long position, int length) throws IOException {
        byte[] bytes = new byte[length];
        requireNonNull(file).seek(position);
        file.readFully(bytes);
        return bytes;
    }

    @Override
    public void close() throws IOException {
        IOUtils.closeQuietly(file);
        if (path != null) {
            Files.deleteIfExists(path);
        }
    }
}
