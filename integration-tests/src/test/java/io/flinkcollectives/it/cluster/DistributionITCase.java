package io.flinkcollectives.it.cluster;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.it.cluster.ProcessCluster.Host;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** This build's jars on Flink's own distributions. The script {@code distributions} runs it. */
@Tag("long")
@EnabledIfSystemProperty(named = "flink.homes", matches = ".+")
@Timeout(600)
class DistributionITCase {
    private static String expected;

    @BeforeAll
    @Timeout(600)
    static void trainOnTheBuildsOwnFlink() throws Exception {
        expected = train("reference", Jars.flink(), Jars.examples());
    }

    static Stream<Path> homes() {
        return Stream.of(System.getProperty("flink.homes").split(File.pathSeparator)).map(Path::of);
    }

    @ParameterizedTest
    @MethodSource("homes")
    void trainingGivesOneResultBundledAndFromLib(Path home, @TempDir Path scratch)
            throws Exception {
        Path flink = home.resolve("lib/*");
        String bundled = train(home.getFileName() + "-bundled", List.of(flink), Jars.examples());
        String fromLib =
                train(
                        home.getFileName() + "-lib",
                        List.of(Jars.library(), flink),
                        Jars.examplesWithoutLibrary(scratch));
        assertThat(List.of(bundled, fromLib)).containsOnly(expected);
    }

    private static String train(String name, List<Path> lib, Path jar) throws Exception {
        try (ProcessCluster cluster = new ProcessCluster(name, lib, Host.onLoopback())) {
            cluster.startTaskManager(Host.onLoopback());
            cluster.startTaskManager(Host.onLoopback());
            cluster.awaitReady();
            return Training.undisturbed(cluster, jar);
        }
    }
}
