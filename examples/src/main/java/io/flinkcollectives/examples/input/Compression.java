package io.flinkcollectives.examples.input;

import io.flinkcollectives.examples.support.Example;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Locale;
import java.util.zip.InflaterInputStream;
import org.apache.commons.compress.compressors.bzip2.BZip2CompressorInputStream;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdUtils;
import org.apache.flink.core.fs.Path;
import org.tukaani.xz.XZInputStream;

/** How a file is packed, by its name. Flink's own codecs stop after a first bzip2 stream. */
enum Compression {
    NONE,
    GZIP,
    BZIP2,
    XZ,
    DEFLATE,
    ZSTD;

    static Compression of(Path file) {
        String name = file.getName().toLowerCase(Locale.ROOT);
        Example.check(
                !name.matches(".*[.](zip|7z|tgz|tar|tar[.](gz|bz2|xz|zst))"),
                file + " is an archive: unpack it first");
        return switch (name.substring(Math.max(0, name.lastIndexOf('.')))) {
            case ".gz", ".gzip" -> GZIP;
            case ".bz2" -> BZIP2;
            case ".xz" -> XZ;
            case ".deflate" -> DEFLATE;
            case ".zst" -> ZSTD;
            default -> NONE;
        };
    }

    InputStream unpack(InputStream file) throws IOException {
        InputStream bytes = new BufferedInputStream(file, 1 << 16);
        return switch (this) {
            case NONE -> file;
            case GZIP -> new GzipCompressorInputStream(bytes, true);
            case BZIP2 -> new BZip2CompressorInputStream(bytes, true);
            case XZ -> new XZInputStream(bytes);
            case DEFLATE -> new InflaterInputStream(bytes);
            case ZSTD -> {
                Example.check(
                        ZstdUtils.isZstdCompressionAvailable(),
                        ".zst needs zstd-jni on the class path; or use .gz, .bz2 or .xz");
                yield new ZstdCompressorInputStream(bytes);
            }
        };
    }
}
