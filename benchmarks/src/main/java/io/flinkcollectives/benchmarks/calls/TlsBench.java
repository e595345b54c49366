package io.flinkcollectives.benchmarks.calls;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.benchmarks.Jvm;
import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.spi.NodeSettings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.Arrays;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.TrustManagerFactory;
import org.apache.flink.configuration.Configuration;

/** Mutual TLS against plain TCP. Only Flink turns TLS on, so this reaches below the public API. */
final class TlsBench {
    private static final String PASSWORD = "benchmark";

    private TlsBench() {}

    static void run() throws Exception {
        SSLContext context = selfSignedContext();
        NodeSettings.Tls tls =
                client -> {
                    SSLEngine engine = context.createSSLEngine();
                    engine.setUseClientMode(client);
                    engine.setNeedClientAuth(true);
                    engine.setEnabledCipherSuites(
                            new String[] {"TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"});
                    return engine;
                };
        Configuration options = Stopwatch.link("tcp");
        for (boolean secure : new boolean[] {true, false}) {
            ThreadGroupRunner.call(
                    new int[2],
                    options,
                    NodeSettings.of(options, "127.0.0.1", "127.0.0.1", secure ? tls : null),
                    world -> {
                        for (int bytes : new int[] {8, 8 << 10, 1 << 20}) {
                            Buffer<double[]> send = Buffer.of(new double[bytes / Double.BYTES]);
                            Buffer<double[]> receive = Buffer.of(send.array().clone());
                            Stopwatch.report(
                                    world,
                                    "With TLS",
                                    "allReduce " + Timing.size(bytes),
                                    secure ? Timing.OURS : "plain TCP",
                                    () -> Arrays.fill(send.array(), 1),
                                    () -> world.allReduce(send, receive, Ops.sum()));
                        }
                        return true;
                    });
        }
    }

    private static SSLContext selfSignedContext() throws Exception {
        Path folder = Files.createTempDirectory("collectives-tls");
        Path file = folder.resolve("keys.p12");
        new ProcessBuilder(
                        Jvm.tool("keytool"),
                        "-genkeypair",
                        "-keyalg",
                        "RSA",
                        "-dname",
                        "CN=benchmark",
                        "-storepass",
                        PASSWORD,
                        "-keystore",
                        file.toString())
                .start()
                .waitFor();
        KeyStore keys = KeyStore.getInstance(file.toFile(), PASSWORD.toCharArray());
        org.apache.flink.util.FileUtils.deleteDirectory(folder.toFile());
        KeyManagerFactory own =
                KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        own.init(keys, PASSWORD.toCharArray());
        TrustManagerFactory trusted =
                TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trusted.init(keys);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(own.getKeyManagers(), trusted.getTrustManagers(), null);
        return context;
    }
}
