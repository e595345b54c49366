package io.flinkcollectives.examples.train;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.connector.file.src.FileSourceSplit;
import org.apache.flink.connector.file.src.util.CheckpointedPosition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NumberedLinesITCase {
    @Test
    void aRestoredReaderGoesOnAfterTheLastLineThatWasEmitted(@TempDir Path directory)
            throws IOException {
        List<Tuple2<Long, String>> lines =
                LongStream.rangeClosed(1, 10)
                        .mapToObj(i -> Tuple2.of(i, i + " ".repeat(100_000)))
                        .toList();
        Path file =
                Files.write(
                        directory.resolve("lines"), lines.stream().map(line -> line.f1).toList());
        FileSourceSplit split =
                new FileSourceSplit(
                        "0", new org.apache.flink.core.fs.Path(file.toUri()), 0, 0, 0, 0);
        List<Tuple2<Long, String>> read = new ArrayList<>();
        while (true) {
            try (var reader = new NumberedLines().restoreReader(new Configuration(), split)) {
                var batch = reader.readBatch();
                if (batch == null) {
                    break;
                }
                var first = batch.next();
                read.add(first.getRecord());
                assertThat(read).hasSizeLessThanOrEqualTo(lines.size());
                split =
                        split.updateWithCheckpointedPosition(
                                new CheckpointedPosition(
                                        first.getOffset(), first.getRecordSkipCount()));
            }
        }
        assertThat(read).isEqualTo(lines);
    }
}
