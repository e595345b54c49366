package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ToolFilesITCase {
    @Test
    void refusesAnEmptyTestFileBeforeTraining(@TempDir Path directory) throws IOException {
        Path test = Files.createFile(directory.resolve("test.txt"));
        ExampleRun run = ExampleRun.of("train --rows 100 --test", test);
        assertThat(run.errors().lines()).contains("error: " + test + " is empty");
        assertThat(run.lines()).noneMatch(line -> line.startsWith("step"));
    }

    @Test
    void overwritesNoInput(@TempDir Path directory) throws IOException {
        Path part = Files.writeString(directory.resolve("part-0"), "1 2\n");
        for (String input : List.of(directory.toString(), part.toUri().toString())) {
            for (String command :
                    List.of("train --input %s --save", "pagerank --input %s --output")) {
                assertThat(ExampleRun.of(command.formatted(input), part).errors())
                        .contains(part + " is an input, and would be overwritten");
            }
        }
        assertThat(part).hasContent("1 2");
    }

    @Test
    void loadsAModelWithBlanksAfterItsLines(@TempDir Path directory) throws IOException {
        Path model =
                Files.writeString(
                        directory.resolve("model"),
                        String.join(
                                " \n",
                                "# flink-collectives logistic regression",
                                "labels 0 1",
                                "intercept 0",
                                "weights 1",
                                "1 1",
                                ""));
        Path test = Files.writeString(directory.resolve("test"), "1 1:1\n");
        ExampleRun.succeeding("train -p 1 --load " + model + " --test", test)
                .assertPrinted("test_loss", Math.log1p(Math.exp(-1)));
    }
}
