package io.flinkcollectives.examples.input;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.zip.GZIPOutputStream;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PartReaderITCase {
    private static final List<String> LINE_ENDS = List.of("\n", "\r\n", "\r");

    private static final LineParser<List<Long>> NUMBERS =
            lines -> {
                List<Long> numbers = new ArrayList<>();
                while (lines.nextLine()) {
                    numbers.add(lines.digits());
                    if (!lines.isAtEndOfToken()) {
                        throw lines.expected("digits");
                    }
                }
                return numbers;
            };

    @TempDir Path directory;

    @ParameterizedTest
    @ValueSource(strings = {"lines", "lines.gz"})
    void readsEachLineOnceWhereverPartsAndCheckpointsFall(String name) throws IOException {
        for (int seed = 0; seed < 60; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            int lines = random.nextInt(30);
            Path file = write(name, text(random, lines, -1));
            assertThat(read(file, 1 + random.nextInt(40), random))
                    .as("seed %d", seed)
                    .isEqualTo(LongStream.rangeClosed(1, lines).boxed().toList());
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"lines", "lines.gz"})
    void namesTheLineOfAnErrorInAnyPart(String name) throws IOException {
        for (int seed = 0; seed < 30; seed++) {
            SplittableRandom random = new SplittableRandom(seed);
            int wrong = 1 + random.nextInt(30);
            Path file = write(name, text(random, 30, wrong));
            assertThatThrownBy(() -> read(file, 1 + random.nextInt(8), random))
                    .hasMessage("file, line %d: expected digits, but found '%1$dx'", wrong);
        }
    }

    /** Each line holds its number. A few end about where a chunk does, or are longer. */
    private static String text(SplittableRandom random, int lines, int wrong) {
        StringBuilder text = new StringBuilder();
        String end = "";
        for (int line = 1; line <= lines; line++) {
            text.append(end).append(line).append(line == wrong ? "x" : "");
            if (random.nextInt(25) == 0) {
                int room = PartReader.CHUNK_BYTES - text.length() % PartReader.CHUNK_BYTES;
                text.append(" ".repeat(Math.max(0, room + random.nextInt(-2, 3))));
            }
            end = LINE_ENDS.get(random.nextInt(LINE_ENDS.size()));
        }
        return text.append(random.nextBoolean() ? end : "").toString();
    }

    private Path write(String name, String text) throws IOException {
        Path file = directory.resolve(name);
        try (OutputStream plain = Files.newOutputStream(file);
                OutputStream out = name.endsWith(".gz") ? new GZIPOutputStream(plain) : plain) {
            out.write(text.getBytes(StandardCharsets.UTF_8));
        }
        return file;
    }

    /** Reads the parts in turn, and goes on from a checkpoint after half of the batches. */
    private static List<Long> read(Path file, int readers, SplittableRandom random)
            throws IOException {
        long size = Files.size(file);
        FileSourceSplit whole =
                new FileSourceSplit(
                        "0", new org.apache.flink.core.fs.Path(file.toUri()), 0, size, 0, size);
        List<Long> numbers = new ArrayList<>();
        for (FileSourceSplit part : TextInput.parts(List.of(whole), readers)) {
            PartReader<List<Long>> reader = new PartReader<>(part, "file", NUMBERS);
            try {
                for (var batch = reader.readBatch(); batch != null; batch = reader.readBatch()) {
                    var record = batch.next();
                    numbers.addAll(record.getRecord().f1);
                    if (random.nextBoolean()) {
                        reader.close();
                        CheckpointedPosition position =
                                new CheckpointedPosition(
                                        record.getOffset(), record.getRecordSkipCount());
                        reader =
                                new PartReader<>(
                                        part.updateWithCheckpointedPosition(position),
                                        "file",
                                        NUMBERS);
                    }
                }
            } finally {
                reader.close();
            }
        }
        return numbers;
    }
}
