package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EmptyInputITCase {
    @Test
    void refusesAnEmptyTestFileBeforeTraining(@TempDir Path directory) throws IOException {
        Path test = Files.createFile(directory.resolve("test.txt"));
        ExampleRun run = ExampleRun.of("train --rows 100 --test", test);
        assertThat(run.errors().lines()).contains("error: " + test + " is empty");
        assertThat(run.lines()).noneMatch(line -> line.startsWith("step"));
    }
}
