package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.Collectives;
import java.net.URISyntaxException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import javax.xml.xpath.XPathFactory;
import org.junit.jupiter.api.Test;
import org.xml.sax.InputSource;

/** What a user's build and a cluster's lib directory get. */
class PackagingITCase {
    private static List<Path> artifacts() throws URISyntaxException {
        return List.of(Jars.of(Communicator.class), Jars.of(Collectives.class));
    }

    @Test
    void theJarForLibHoldsBothArtifactsAndNoClassThatCouldClash() throws Exception {
        List<String> classes = new ArrayList<>();
        for (Path artifact : artifacts()) {
            classes.addAll(Jars.classesIn(artifact));
        }
        assertThat(Jars.classesIn(Jars.library()))
                .containsExactlyInAnyOrderElementsOf(classes)
                .allMatch(name -> name.startsWith("io/flinkcollectives/"));
    }

    @Test
    void eachJarHasOurLicenceAndThatOfEachLibraryInIt() throws Exception {
        for (Path path : List.of(artifacts().get(0), artifacts().get(1), Jars.library())) {
            List<String> bundled =
                    Jars.classesIn(path).stream()
                            .filter(name -> name.contains("/shaded/"))
                            .map(name -> name.replaceFirst(".*/shaded/(\\w+)/.*", "$1"))
                            .distinct()
                            .toList();
            try (FileSystem jar = FileSystems.newFileSystem(path)) {
                assertThat(Files.readString(jar.getPath("META-INF/LICENSE")))
                        .contains("Apache License");
                for (String library : bundled) {
                    try (Stream<Path> licences = Files.list(jar.getPath("META-INF/licenses"))) {
                        assertThat(licences)
                                .anySatisfy(
                                        licence ->
                                                assertThat(Files.readString(licence))
                                                        .contains("shaded." + library));
                    }
                }
            }
        }
    }

    @Test
    void thePublishedPomsNeedNoParentAndBringInNothingForeign() throws Exception {
        for (Path artifact : artifacts()) {
            InputSource pom =
                    new InputSource(
                            artifact.resolveSibling("../.flattened-pom.xml")
                                    .normalize()
                                    .toUri()
                                    .toString());
            String foreign =
                    "//*[local-name() = 'parent' or local-name() = 'dependency' and not(* ="
                            + " 'provided' or * = 'io.flinkcollectives')]";
            assertThat(XPathFactory.newInstance().newXPath().evaluate(foreign, pom)).isEmpty();
        }
    }
}
