package io.flinkcollectives.it.cluster;

import static io.flinkcollectives.it.cluster.RelayedCluster.LINK_PORT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.flinkcollectives.Ops;
import io.flinkcollectives.it.support.Results;
import io.flinkcollectives.it.support.TestCluster;
import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Rounds;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.TrustManagerFactory;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Flink's internal SSL, and nothing else, puts links under mutual TLS. */
@EnabledOnOs(OS.LINUX)
@Timeout(300)
class TlsITCase {
    private static final String PASSWORD = "for-this-test";
    private static final char HANDSHAKE_RECORD = 22;

    @TempDir static Path directory;
    private static Path clusterKeys;

    @BeforeAll
    static void makeKeys() throws Exception {
        clusterKeys = keyStore("cluster");
    }

    private static Path keyStore(String name) throws Exception {
        Path file = directory.resolve(name + ".p12");
        // With Netty 4.2, Flink's own connections check them.
        String names = "san=ip:" + String.join(",ip:", RelayedCluster.ADVERTISED);
        Child.run(
                Child.jdk("keytool"),
                "-genkeypair",
                "-keyalg",
                "RSA",
                "-keysize",
                "2048",
                "-dname",
                "CN=flink.internal",
                "-ext",
                names,
                "-storepass",
                PASSWORD,
                "-keystore",
                file.toString());
        return file;
    }

    private static String[] ssl(String... more) {
        return Stream.concat(
                        Stream.of(
                                        "enabled=true",
                                        "keystore=" + clusterKeys,
                                        "truststore=" + clusterKeys,
                                        "keystore-password=" + PASSWORD,
                                        "key-password=" + PASSWORD,
                                        "truststore-password=" + PASSWORD)
                                .map(option -> "security.ssl.internal." + option),
                        Stream.of(more))
                .toArray(String[]::new);
    }

    @Test
    void linksShowNoPayloadAndRefuseAClientWithoutTheCertificate() throws Exception {
        Path library = Jars.library();
        // Flink 1.20's default is a cipher suite that newer JDKs have dropped.
        String[] options = ssl("security.ssl.algorithms=TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256");
        try (RelayedCluster cluster = new RelayedCluster("tls", Jars.flink(), options)) {
            List<Path> jars = List.of(Jars.tests(cluster.flink.directory()), library);
            Gathering job =
                    Gathering.start(cluster.flink, cluster.flink.environment(jars, 4), "private");
            String host = RelayedCluster.ADVERTISED.get(0);
            assertThat(greeting(host, clusterKeys)).isNotEmpty();
            assertThatThrownBy(() -> greeting(host, null))
                    .isInstanceOfAny(SSLException.class, SocketException.class);
            Path otherKeys = keyStore("other");
            assertThatThrownBy(() -> greeting(host, otherKeys))
                    .isInstanceOfAny(SSLException.class, SocketException.class);
            job.finish();
            assertThat(cluster.relay.capture(LINK_PORT))
                    .isNotEmpty()
                    .allSatisfy(
                            flow ->
                                    assertThat(flow)
                                            .startsWith(String.valueOf(HANDSHAKE_RECORD))
                                            .doesNotContain("payload"));
        }
    }

    /**
     * Connects as a client that trusts the cluster, and returns the first bytes that it is sent.
     */
    private static byte[] greeting(String host, Path ownKeys) throws Exception {
        char[] password = PASSWORD.toCharArray();
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(KeyStore.getInstance(clusterKeys.toFile(), password));
        SSLContext context = SSLContext.getInstance("TLS");
        KeyManagerFactory keys = KeyManagerFactory.getInstance("SunX509");
        keys.init(
                ownKeys == null ? null : KeyStore.getInstance(ownKeys.toFile(), password),
                password);
        context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);
        try (Socket socket = context.getSocketFactory().createSocket(host, LINK_PORT)) {
            return socket.getInputStream().readNBytes(8);
        }
    }

    @Test
    void linksTakeTheJdksTlsWhicheverProviderFlinkUses() throws Exception {
        try (TestCluster cluster =
                new TestCluster(
                        1,
                        2,
                        ssl(
                                "security.ssl.provider=OPENSSL",
                                "security.ssl.protocol=TLSv1.3",
                                "security.ssl.algorithms=TLS_AES_128_GCM_SHA256",
                                "collectives.link=tcp"))) {
            StreamExecutionEnvironment env = TestCluster.environment(2);
            Results<Long> sums =
                    Results.of(
                            Collectives.on(env.fromSequence(1, 100), Rounds.endOfInput())
                                    .allReduce(Ops.sum()));
            cluster.run(env);
            assertThat(sums.all()).containsExactly(5050L, 5050L);
        }
    }
}
