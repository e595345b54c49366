package io.flinkcollectives.it.cluster;

import static io.flinkcollectives.it.cluster.RelayedCluster.LINK_PORT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.util.ExceptionUtils;
import org.apache.flink.util.IOUtils;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/**
 * TaskManagers behind NAT and without TLS. The library is in their lib directory, so all jobs share
 * its static fields.
 */
@EnabledOnOs(OS.LINUX)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(600)
class NatITCase {
    private RelayedCluster cluster;
    private List<Path> jars;

    @BeforeAll
    @Timeout(300)
    void start() throws Exception {
        cluster =
                new RelayedCluster(
                        "nat",
                        Stream.concat(Stream.of(Jars.library()), Jars.flink().stream()).toList(),
                        Footprint.NO_KEPT_CONNECTIONS);
        jars = List.of(Jars.tests(cluster.flink.directory()));
    }

    @AfterAll
    void stop() {
        IOUtils.closeQuietly(cluster);
    }

    @Test
    void linksUseFlinksAddressesAndAreInTheClear() throws Exception {
        Gathering.start(cluster.flink, cluster.flink.environment(jars, 2), "plain").finish();
        assertThat(String.join("", cluster.relay.capture(LINK_PORT)))
                .contains(Jobs.payload("plain", 0, 0), Jobs.payload("plain", 1, 0));
    }

    @Test
    void anUnreachablePeerIsNamedWithItsAddress() {
        StreamExecutionEnvironment env =
                cluster.flink.environment(jars, 2, "collectives.port-range=16500");
        assertThat(
                        ExceptionUtils.stringifyException(
                                catchThrowable(
                                        () -> Gathering.start(cluster.flink, env, "walled"))))
                .containsAnyOf(
                        RelayedCluster.ADVERTISED.stream()
                                .map(host -> "cannot reach " + host + ":16500")
                                .toArray(String[]::new));
    }

    @Test
    void noSecretReachesALogOrALink(@TempDir Path revealed) throws Exception {
        StreamExecutionEnvironment env = cluster.flink.environment(jars, 2);
        Jobs.revealSecrets(env, revealed.toString());
        assertThatThrownBy(env::execute).hasStackTraceContaining("Ranks disagree");
        String logs = cluster.flink.logs();
        String links = String.join("", cluster.relay.capture(LINK_PORT));
        for (String rank : List.of("rank-0", "rank-1")) {
            assertThat(Files.readAllLines(revealed.resolve(rank)))
                    .isNotEmpty()
                    .allSatisfy(
                            hex -> {
                                byte[] secret = HexFormat.of().parseHex(hex);
                                assertThat(logs)
                                        .doesNotContainIgnoringCase(hex)
                                        .doesNotContain(
                                                Base64.getEncoder().encodeToString(secret),
                                                Arrays.toString(secret));
                                assertThat(links)
                                        .isNotEmpty()
                                        .doesNotContain(
                                                new String(secret, StandardCharsets.ISO_8859_1));
                            });
        }
    }

    @Test
    void twoCopiesOfAJobRunSideBySide() throws Exception {
        Gathering.runTwins(cluster.flink, jars);
    }

    @Test
    void tenCancelledJobsLeaveNothing() throws Exception {
        Footprint.assertNothingIsLeftAfter(10, cluster.flink, jars);
    }

    @Test
    @Tag("long")
    void fiftyCancelledJobsLeaveNothing() throws Exception {
        Footprint.assertNothingIsLeftAfter(50, cluster.flink, jars);
    }
}
