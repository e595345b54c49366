package io.flinkcollectives.examples.train;

import io.flinkcollectives.examples.support.Example;
import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.zip.InflaterInputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdUtils;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.reader.BulkFormat;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.apache.flink.connector.file.src.util.IteratorResultIterator;
import org.apache.flink.core.fs.Path;
import org.jspecify.annotations.Nullable;
import org.tukaani.xz.XZInputStream;

/**
 * A file's UTF-8 lines with their numbers. It opens the file itself, since Flink's stream formats
 * silently stop after the first of several bzip2 streams.
 */
final class NumberedLines implements BulkFormat<Tuple2<Long, String>, FileSourceSplit> {
    private static final long serialVersionUID = 1L;

    private static final int BATCH_CHARACTERS = 1 << 18;

    @Override
    public Lines createReader(Configuration config, FileSourceSplit split) throws IOException {
        return new Lines(split.path());
    }

    @Override
    public Lines restoreReader(Configuration config, FileSourceSplit split) throws IOException {
        Lines lines = new Lines(split.path());
        lines.skipped =
                split.getReaderPosition()
                        .map(CheckpointedPosition::getRecordsAfterOffset)
                        .orElse(0L);
        return lines;
    }

    @Override
    public boolean isSplittable() {
        return false;
    }

    @Override
    public TypeInformation<Tuple2<Long, String>> getProducedType() {
        return Types.TUPLE(Types.LONG, Types.STRING);
    }

    /** An open file. */
    static final class Lines implements BulkFormat.Reader<Tuple2<Long, String>> {
        private final Path file;
        private final InputStream bytes;
        private @Nullable BufferedReader text;
        private long number;
        private long skipped;

        Lines(Path file) throws IOException {
            this.file = file;
            this.bytes = new BufferedInputStream(file.getFileSystem().open(file));
        }

        private InputStream decompressed() throws IOException {
            String name = file.getName().toLowerCase(Locale.ROOT);
            return switch (name.substring(Math.max(0, name.lastIndexOf('.')))) {
                case ".gz", ".gzip" -> new GzipCompressorInputStream(bytes, true);
                case ".bz2" -> new BZip2CompressorInputStream(bytes, true);
                case ".xz" -> new XZInputStream(bytes);
                case ".deflate" -> new InflaterInputStream(bytes);
                case ".zst" -> {
                    Example.check(
                            ZstdUtils.isZstdCompressionAvailable(),
                            file
                                    + ": .zst needs zstd-jni on the class path; or use .gz, .bz2 or"
                                    + " .xz");
                    yield new ZstdCompressorInputStream(bytes);
                }
                default -> bytes;
            };
        }

        @Nullable Tuple2<Long, String> next() throws IOException {
            try {
                if (text == null) {
                    text =
                            new BufferedReader(
                                    new InputStreamReader(decompressed(), StandardCharsets.UTF_8));
                }
                for (String line = text.readLine(); line != null; line = text.readLine()) {
                    if (++number > skipped) {
                        return Tuple2.of(number, line);
                    }
                }
                return null;
            } catch (IOException e) {
                // Only the innermost cause is printed, so that must name the file.
                IOException named = new IOException(file + " is damaged or unreadable: " + e);
                named.addSuppressed(e);
                throw named;
            }
        }

        @Override
        public @Nullable RecordIterator<Tuple2<Long, String>> readBatch() throws IOException {
            List<Tuple2<Long, String>> batch = new ArrayList<>();
            for (long characters = 0; characters < BATCH_CHARACTERS; ) {
                Tuple2<Long, String> line = next();
                if (line == null) {
                    break;
                }
                batch.add(line);
                characters += line.f1.length() + 1;
            }
            return batch.isEmpty()
                    ? null
                    : new IteratorResultIterator<>(
                            batch.iterator(),
                            CheckpointedPosition.NO_OFFSET,
                            number - batch.size());
        }

        @Override
        public void close() throws IOException {
            (text == null ? bytes : text).close();
        }
    }
}
