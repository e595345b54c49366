package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Scenario;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TlsTest {
    private static final String PASSWORD = "test-only";
    private static KeyStore cluster;
    private static KeyStore foreign;

    @BeforeAll
    static void makeKeyStores(@TempDir Path folder) throws Exception {
        cluster = keyStore(folder.resolve("cluster.p12"));
        foreign = keyStore(folder.resolve("foreign.p12"));
    }

    private static KeyStore keyStore(Path file) throws Exception {
        Process keytool =
                new ProcessBuilder(
                                Path.of(System.getProperty("java.home"), "bin", "keytool")
                                        .toString(),
                                "-genkeypair",
                                "-keyalg",
                                "EC",
                                "-dname",
                                "CN=test",
                                "-storepass",
                                PASSWORD,
                                "-keystore",
                                file.toString())
                        .redirectErrorStream(true)
                        .start();
        String output = new String(keytool.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
        assertThat(keytool.waitFor()).as(output).isZero();
        return KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
    }

    /** Trusts the cluster's certificate, and shows the one in {@code identity}, if any. */
    private static NodeSettings settings(KeyStore identity, String protocol) throws Exception {
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
        keys.init(identity, PASSWORD.toCharArray());
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(cluster);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        return RelayedPair.settings(
                Duration.ofSeconds(30),
                client -> {
                    SSLEngine engine = context.createSSLEngine();
                    engine.setEnabledProtocols(new String[] {protocol});
                    engine.setUseClientMode(client);
                    engine.setNeedClientAuth(true);
                    return engine;
                });
    }

    @ParameterizedTest
    @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
    void carriesSmallAndLargeMessages(String protocol) throws Exception {
        List<Scenario> scenarios = new ArrayList<>();
        for (int length : new int[] {0, 1, 700, 20_000}) {
            EnumSet.range(Kind.BARRIER, Kind.EXCLUSIVE_SCAN)
                    .forEach(
                            kind -> scenarios.add(Scenario.of(kind, 3, Elements.MATRICES, length)));
        }
        // More than the sockets hold, so that writes block in the middle of a record.
        scenarios.add(Scenario.of(Kind.SCAN, 3, Elements.LONGS, 1 << 20));
        assertThat(
                        ThreadGroupRunner.<Boolean>call(
                                new int[] {0, 1, 2},
                                new Configuration(),
                                settings(cluster, protocol),
                                world -> {
                                    scenarios.forEach(scenario -> scenario.check(world));
                                    return true;
                                }))
                .hasSize(3);
    }

    @Test
    void changesKeysInTheMiddleOfATransfer() throws Exception {
        List<SSLEngine> engines = new CopyOnWriteArrayList<>();
        NodeSettings.Tls tls = settings(cluster, "TLSv1.3").tls();
        NodeSettings.Tls watched =
                client -> {
                    SSLEngine engine = tls.newEngine(client);
                    engines.add(engine);
                    return engine;
                };
        try (RelayedPair pair =
                new RelayedPair(RelayedPair.settings(Duration.ofSeconds(30), watched))) {
            int beforeTheLink = engines.size();
            pair.assertWorks();
            assertThat(engines).hasSize(beforeTheLink + 2);
            // The JDK does this by itself after 128 GiB.
            for (SSLEngine engine : engines.subList(beforeTheLink, beforeTheLink + 2)) {
                engine.beginHandshake();
            }
            assertThat(
                            pair.failures(
                                    Scenario.of(Kind.ALL_REDUCE, 2, Elements.LONGS, 1 << 19)
                                            ::check))
                    .containsOnlyNulls();
        }
    }

    @Test
    void dropsAStrangerWhoseFirstRecordIsNoHello() throws Exception {
        try (RelayedPair pair = new RelayedPair(settings(cluster, "TLSv1.3"))) {
            for (String record :
                    List.of(
                            "16030300050100000103",
                            "160303ffff00",
                            "474554202f20",
                            "15030300020100")) {
                try (Socket stranger =
                        new Socket(InetAddress.getLoopbackAddress(), pair.hub.address().port())) {
                    stranger.getOutputStream().write(HexFormat.of().parseHex(record));
                    stranger.setSoTimeout(20_000);
                    assertThat(stranger.getInputStream().read()).as(record).isEqualTo(-1);
                }
            }
            pair.assertWorks();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"TLSv1.2", "TLSv1.3"})
    void hidesThePayloadAndRefusesAClientWithoutTheCertificate(String protocol) throws Exception {
        try (RelayedPair pair = new RelayedPair(settings(cluster, protocol))) {
            assertThat(pair.showsPayload()).isFalse();
            for (KeyStore identity : Arrays.asList(null, foreign)) {
                assertThatThrownBy(
                                pair.node(settings(identity, protocol))
                                                .dial(pair.hub.address(), pair.hub.secret(), 0, 0)
                                        ::join)
                        .hasMessageContaining("cannot reach");
            }
            pair.assertWorks();
        }
    }
}
