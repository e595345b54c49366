package io.flinkcollectives.streaming.internal.task;

import io.flinkcollectives.internal.net.Node;
import io.flinkcollectives.internal.net.NodeSettings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.io.network.netty.SSLHandlerFactory;
import org.apache.flink.runtime.metrics.scope.ScopeFormat;
import org.apache.flink.runtime.net.SSLUtils;
import org.apache.flink.shaded.netty4.io.netty.buffer.UnpooledByteBufAllocator;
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
        String bindHost = cluster.get(TaskManagerOptions.BIND_HOST);
        if (bindHost == null) {
            bindHost =
                    InetAddress.getByName(externalHost).isLoopbackAddress()
                            ? externalHost
                            : NetUtils.getWildcardIPAddress();
        }
        return Node.acquire(
                key,
                NodeSettings.of(
                        options(cluster, job),
                        bindHost,
                        externalHost,
                        SecurityOptions.isInternalSSLEnabled(cluster) ? tls(cluster) : null));
    }

    private static NodeSettings.Tls tls(Configuration cluster) throws IOException {
        try {
            SSLHandlerFactory clients = SSLUtils.createInternalClientSSLEngineFactory(cluster);
            SSLHandlerFactory servers = SSLUtils.createInternalServerSSLEngineFactory(cluster);
            return client ->
                    (client ? clients : servers)
                            .createNettySSLHandler(UnpooledByteBufAllocator.DEFAULT)
                            .engine();
        } catch (Exception e) {
            throw new IOException(
                    "Flink's internal SSL is on, but its settings give no TLS engine", e);
        }
    }
}
