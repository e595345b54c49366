package io.flinkcollectives.streaming.internal.task;

import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.NodeSettings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.io.network.netty.SSLHandlerFactory;
import org.apache.flink.runtime.metrics.scope.ScopeFormat;
import org.apache.flink.runtime.net.SSLUtils;
import org.apache.flink.shaded.netty4.io.netty.buffer.UnpooledByteBufAllocator;
import org.apache.flink.shaded.netty4.io.netty.util.NetUtil;
import org.apache.flink.util.NetUtils;

/** Finds a job's node in a TaskManager, with Flink's own addresses and internal TLS. */
public final class Nodes {
    private Nodes() {}

    public static Configuration options(Configuration cluster, Configuration job) {
        Configuration options = new Configuration(cluster);
        options.addAll(job);
        return options;
    }

    /**
     * Returns the node, which the caller closes. TaskManagers of a MiniCluster share static fields
     * but not nodes, so tests take the paths that a real cluster takes.
     *
     * @param metrics knows the TaskManager's and the job's identity, in a source reader too
     */
    public static Node acquire(
            MetricGroup metrics, Configuration cluster, Configuration job, String externalHost)
            throws IOException {
        Map<String, String> scope = metrics.getAllVariables();
        String key =
                scope.get(ScopeFormat.SCOPE_TASKMANAGER_ID)
                        + "/"
                        + scope.get(ScopeFormat.SCOPE_JOB_ID);
        String host = advertisedHost(externalHost);
        return Node.acquire(
                key,
                NodeSettings.of(
                        options(cluster, job),
                        bindHost(cluster, host),
                        host,
                        SecurityOptions.isInternalSSLEnabled(cluster) ? tls(cluster) : null));
    }

    /** Flink's address is empty on an embedded cluster, and has brackets if it is IPv6. */
    static String advertisedHost(String externalHost) {
        return externalHost.isEmpty() ? "localhost" : externalHost.replaceAll("[\\[\\]]", "");
    }

    /**
     * Binds as Flink does, except that a TaskManager that no other machine can dial stays on
     * loopback. A name is not looked up, as many hosts resolve their own to loopback while their
     * peers do not.
     */
    static String bindHost(Configuration cluster, String advertisedHost) {
        InetAddress literal = NetUtil.createInetAddressFromIpAddressString(advertisedHost);
        boolean local =
                advertisedHost.equals("localhost")
                        || (literal != null && literal.isLoopbackAddress());
        return cluster.get(
                TaskManagerOptions.BIND_HOST,
                local ? advertisedHost : NetUtils.getWildcardIPAddress());
    }

    private static NodeSettings.Tls tls(Configuration cluster) throws IOException {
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
