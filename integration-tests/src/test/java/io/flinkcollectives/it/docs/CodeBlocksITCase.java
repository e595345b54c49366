package io.flinkcollectives.it.docs;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Compiles each Java block of the manual as a method that has {@code env} and {@code communicator}.
 */
class CodeBlocksITCase {
    private static final Pattern BLOCK = Pattern.compile("```java\n(.*?)```", Pattern.DOTALL);

    private static final String IMPORTS =
            Stream.concat(
                            Stream.of(
                                    "java.util",
                                    "java.time",
                                    "io.flinkcollectives",
                                    "io.flinkcollectives.ml",
                                    "io.flinkcollectives.streaming",
                                    "io.flinkcollectives.streaming.testing"),
                            Stream.of(
                                            "api.common",
                                            "api.common.eventtime",
                                            "api.common.functions",
                                            "api.common.state",
                                            "api.common.typeinfo",
                                            "api.java.tuple",
                                            "configuration",
                                            "runtime.minicluster",
                                            "streaming.api.datastream",
                                            "streaming.api.environment",
                                            "types",
                                            "util")
                                    .map("org.apache.flink."::concat))
                    .map(name -> "import " + name + ".*;")
                    .collect(
                            Collectors.joining(
                                    " ",
                                    "import java.util.stream.IntStream; import"
                                            + " java.util.stream.LongStream; ",
                                    ""));

    static Stream<Path> pages() throws IOException {
        try (Stream<Path> docs = Files.list(Path.of("../docs"))) {
            return Stream.concat(
                    Stream.of(Path.of("../README.md"), Path.of("../CONTRIBUTING.md")),
                    docs.filter(page -> page.toString().endsWith(".md")))
                    .toList()
                    .stream();
        }
    }

    @Test
    void everyJavaBlockCompiles(@TempDir Path directory) throws IOException {
        List<String> arguments =
                new ArrayList<>(
                        List.of(
                                "-proc:none",
                                "-encoding",
                                "UTF-8",
                                "-d",
                                directory.toString(),
                                "-cp",
                                System.getProperty("java.class.path")));
        for (Path page : pages().toList()) {
            String text = Files.readString(page);
            for (MatchResult block : BLOCK.matcher(text).results().toList()) {
                String name =
                        page.getFileName().toString().replaceAll("\\W", "_")
                                + "_line_"
                                + text.substring(0, block.start()).lines().count();
                String source =
                        IMPORTS
                                + " class "
                                + name
                                + " { static void run(StreamExecutionEnvironment env, Communicator"
                                + " communicator) throws Exception {\n"
                                + block.group(1)
                                + "}}";
                arguments.add(
                        Files.writeString(directory.resolve(name + ".java"), source).toString());
            }
        }
        ByteArrayOutputStream errors = new ByteArrayOutputStream();
        assertThat(arguments).anyMatch(argument -> argument.contains("README"));
        assertThat(
                        ToolProvider.getSystemJavaCompiler()
                                .run(null, null, errors, arguments.toArray(String[]::new)))
                .as(() -> errors.toString(StandardCharsets.UTF_8))
                .isZero();
    }

    @ParameterizedTest
    @MethodSource("pages")
    void everyLinkLeadsToAFile(Path page) throws IOException {
        Stream<String> targets =
                Pattern.compile("\\]\\((?!http)([^)#]+)")
                        .matcher(Files.readString(page))
                        .results()
                        .map(link -> link.group(1));
        assertThat(targets).allSatisfy(target -> assertThat(page.resolveSibling(target)).exists());
    }
}
