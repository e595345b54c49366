package io.flinkcollectives.streaming.internal.task;

import io.flinkcollectives.spi.NodeSettings;
import java.io.IOException;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.runtime.io.network.netty.SSLHandlerFactory;
import org.apache.flink.runtime.net.SSLUtils;
import org.apache.flink.shaded.netty4.io.netty.buffer.UnpooledByteBufAllocator;

/** Makes TLS engines from Flink's internal SSL settings, which only its Netty code can read. */
final class InternalSsl {
    private InternalSsl() {}

    static NodeSettings.Tls of(Configuration cluster) throws IOException {
        // Netty makes its OpenSSL engines for its own pipeline, outside SSLEngine's contract.
        Configuration settings =
                new Configuration(cluster).set(SecurityOptions.SSL_PROVIDER, "JDK");
        try {
            SSLHandlerFactory clients = SSLUtils.createInternalClientSSLEngineFactory(settings);
            SSLHandlerFactory servers = SSLUtils.createInternalServerSSLEngineFactory(settings);
            return client -> engine(client ? clients : servers);
        } catch (Exception e) {
            throw new IOException(
                    "Flink's internal SSL is on, but its settings give no TLS engine", e);
        }
    }

    /**
     * Internal SSL trusts whoever has the cluster's certificate, and the handshake then proves
     * which peer that is. Netty 4.2 would also demand a host name, which Netty 4.1 does not.
     */
    private static SSLEngine engine(SSLHandlerFactory factory) {
        SSLEngine engine = factory.createNettySSLHandler(UnpooledByteBufAllocator.DEFAULT).engine();
        SSLParameters parameters = engine.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("");
        engine.setSSLParameters(parameters);
        return engine;
    }
}
