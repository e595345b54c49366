package io.flinkcollectives.benchmarks.spark;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.Locale;
import java.util.SplittableRandom;

/** Seeded inputs in the shapes of well-known ones. */
enum GeneratedFile {
    /** As HIGGS: 28 correlated features of uneven scales, and noisy labels. */
    DENSE {
        @Override
        void append(StringBuilder text, SplittableRandom random, long number, long bytes) {
            double shared = random.nextGaussian();
            double margin = 0;
            text.append('?');
            for (int j = 1; j <= DENSE_FEATURES; j++) {
                double signal = shared + random.nextGaussian();
                margin += signal * weight(j);
                pair(text, j, (1 + j % 7) * (signal + j % 3) / 4);
            }
            label(text, margin, random);
        }
    },

    /** As RCV1: some 75 of 47,000 words in a row, of which few are common. */
    SPARSE {
        @Override
        void append(StringBuilder text, SplittableRandom random, long number, long bytes) {
            int[] words = new int[20 + random.nextInt(130)];
            Arrays.setAll(
                    words,
                    i -> 1 + (int) scatter(skewed(random, SPARSE_FEATURES), SPARSE_FEATURES));
            Arrays.sort(words);
            double margin = 0;
            text.append('?');
            for (int i = 0; i < words.length; i++) {
                if (i == 0 || words[i] != words[i - 1]) {
                    double value = (0.2 + random.nextDouble()) / Math.sqrt(words.length);
                    margin += 12 * value * weight(words[i]);
                    pair(text, words[i], value);
                }
            }
            label(text, margin, random);
        }
    },

    /**
     * As SNAP's LiveJournal: sorted by source, 14 edges for each vertex with skewed degrees, and a
     * tenth of the vertices dangling. Unlike there, close ids are no likelier to be joined.
     */
    GRAPH {
        @Override
        void append(StringBuilder text, SplittableRandom random, long source, long bytes) {
            long vertices = bytes / 220;
            int degree =
                    random.nextInt(10) == 0 ? 0 : (int) (8 / Math.sqrt(random.nextDouble(1e-6, 1)));
            long[] targets = new long[degree];
            Arrays.setAll(
                    targets,
                    i -> scatter((long) (vertices * Math.pow(random.nextDouble(), 2)), vertices));
            Arrays.sort(targets);
            for (long target : targets) {
                text.append(source).append('\t').append(target).append('\n');
            }
        }
    };

    static final int DENSE_FEATURES = 28;
    static final int SPARSE_FEATURES = 47_000;

    /** Writes a row, or a vertex's edges, of a file of so many bytes. */
    abstract void append(StringBuilder text, SplittableRandom random, long number, long bytes);

    /** Returns the file, which is written unless an earlier run has left it. */
    Path in(Path folder, int megabytes) throws IOException {
        Path file = folder.resolve(name().toLowerCase(Locale.ROOT) + "-" + megabytes + ".txt");
        if (Files.exists(file)) {
            return file;
        }
        Path partial = Files.createDirectories(folder).resolve("partial");
        long bytes = megabytes * 1_000_000L;
        SplittableRandom random = new SplittableRandom(1);
        StringBuilder text = new StringBuilder();
        try (OutputStream out = new BufferedOutputStream(Files.newOutputStream(partial), 1 << 16)) {
            for (long number = 0, written = 0; written < bytes; written += text.length()) {
                text.setLength(0);
                append(text, random, number++, bytes);
                out.write(text.toString().getBytes(StandardCharsets.ISO_8859_1));
            }
        }
        return Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    }

    private static double weight(int feature) {
        return feature * 0.618034 % 1 - 0.5;
    }

    /** Zipf's law, flattened for the first few. */
    private static long skewed(SplittableRandom random, int count) {
        return (long) (10 * Math.pow(1 + count / 10.0, random.nextDouble()) - 10);
    }

    /** Keeps the common ones from being neighbours. The factor is a prime above any count. */
    private static long scatter(long rank, long count) {
        return rank * 2_147_483_647L % count;
    }

    /** Writes six decimals. */
    private static void pair(StringBuilder text, int index, double value) {
        long millionths = Math.round(Math.abs(value) * 1e6);
        text.append(' ')
                .append(index)
                .append(value < 0 ? ":-" : ":")
                .append(millionths / 1_000_000);
        int point = text.length();
        text.append(1_000_000 + millionths % 1_000_000).setCharAt(point, '.');
    }

    private static void label(StringBuilder text, double margin, SplittableRandom random) {
        text.append('\n')
                .setCharAt(0, random.nextDouble() * (1 + Math.exp(-margin)) < 1 ? '1' : '0');
    }
}
