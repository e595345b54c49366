package io.flinkcollectives.examples.support;

import java.io.File;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import org.apache.flink.types.Either;

/**
 * Some entries of a vector that is too large for one record: Flink's client takes 2 MB at a time.
 * Its keys ascend, and those of two pieces do not interleave.
 */
@SuppressWarnings("ArrayRecordComponent")
public record Entries(long[] keys, double[] values) {
    private static final int ENTRIES = 1 << 15;

    public static void cut(long[] keys, double[] values, Consumer<Entries> out) {
        for (int from = 0; from < keys.length; from += ENTRIES) {
            int to = Math.min(keys.length, from + ENTRIES);
            out.accept(
                    new Entries(
                            Arrays.copyOfRange(keys, from, to),
                            Arrays.copyOfRange(values, from, to)));
        }
    }

    /** Returns the one result of a job that also emits a vector. */
    public static <R> R resultAmong(List<Either<R, Entries>> outputs) {
        return outputs.stream().filter(Either::isLeft).findAny().orElseThrow().left();
    }

    public static <R> List<Entries> among(List<Either<R, Entries>> outputs) {
        return outputs.stream().filter(Either::isRight).map(Either::right).toList();
    }

    /** Writes a header, and then a line for each entry, in the order of the keys. */
    public static void write(File file, String header, List<Entries> pieces) throws IOException {
        try (Writer out = Files.newBufferedWriter(file.toPath())) {
            out.write(header);
            for (Entries piece :
                    pieces.stream().sorted(Comparator.comparingLong(p -> p.keys[0])).toList()) {
                for (int i = 0; i < piece.keys.length; i++) {
                    out.write(piece.keys[i] + "\t" + piece.values[i] + "\n");
                }
            }
        }
        Example.print("wrote %s", file);
    }
}
