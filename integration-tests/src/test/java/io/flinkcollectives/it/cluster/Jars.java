package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.flinkcollectives.streaming.Collectives;
import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.spi.ToolProvider;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/** This build's jars. Without the package phase there are none, and a test that asks is skipped. */
public final class Jars {
    private Jars() {}

    private static Path origin(Class<?> type) throws URISyntaxException {
        return Path.of(type.getProtectionDomain().getCodeSource().getLocation().toURI());
    }

    /** Returns the jar that holds a class of another module. */
    public static Path of(Class<?> type) throws URISyntaxException {
        assumeTrue(Files.isRegularFile(origin(type)), "needs the jars that mvn verify builds");
        return origin(type);
    }

    /** Returns the jar for Flink's lib directory. */
    public static Path library() throws URISyntaxException {
        return Path.of(of(Collectives.class).toString().replaceFirst("\\.jar$", "-lib.jar"));
    }

    public static Path examples() throws URISyntaxException {
        return library()
                .resolveSibling("../../examples/target/flink-collectives-examples.jar")
                .normalize();
    }

    /** Writes the examples' jar as it would be with the library in the scope {@code provided}. */
    public static Path examplesWithoutLibrary(Path directory) throws Exception {
        Path thin = Files.copy(examples(), directory.resolve("thin-examples.jar"));
        try (FileSystem jar = FileSystems.newFileSystem(thin)) {
            for (String name : classesIn(library())) {
                Files.delete(jar.getPath(name));
            }
        }
        return thin;
    }

    /** Writes a jar of this module's classes. */
    public static Path tests(Path directory) throws URISyntaxException {
        Path jar = directory.resolve("tests.jar");
        assertThat(
                        ToolProvider.findFirst("jar")
                                .orElseThrow()
                                .run(
                                        System.out,
                                        System.err,
                                        "cf",
                                        jar.toString(),
                                        "-C",
                                        origin(Jars.class).toString(),
                                        "."))
                .isZero();
        return jar;
    }

    /** Returns this JVM's class path without the project's modules: Flink, in place of its lib. */
    public static List<Path> flink() {
        Path project = Path.of("").toAbsolutePath().getParent();
        return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
                .filter(entry -> !entry.isEmpty())
                .map(Path::of)
                .filter(
                        entry ->
                                !entry.startsWith(project)
                                        || !project.relativize(entry).getName(1).endsWith("target"))
                .toList();
    }

    static List<String> classesIn(Path jar) throws IOException {
        try (ZipFile zip = new ZipFile(jar.toFile())) {
            return zip.stream()
                    .map(ZipEntry::getName)
                    .filter(name -> name.endsWith(".class"))
                    .toList();
        }
    }
}
