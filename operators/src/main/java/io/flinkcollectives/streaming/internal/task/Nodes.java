package io.flinkcollectives.streaming.internal.task;

import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.NodeSettings;
import java.io.IOException;
import java.net.InetAddress;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.configuration.SecurityOptions;
import org.apache.flink.configuration.TaskManagerOptions;
import org.apache.flink.metrics.MetricGroup;
import org.apache.flink.runtime.metrics.scope.ScopeFormat;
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
                        SecurityOptions.isInternalSSLEnabled(cluster)
                                ? InternalSsl.of(cluster)
                                : null));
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
    static String bindHost(Configuration cluster, String advertisedHost) throws IOException {
        boolean literal = advertisedHost.contains(":") || advertisedHost.matches("127(\\.\\d+){3}");
        boolean local =
                advertisedHost.equals("localhost")
                        || (literal && InetAddress.getByName(advertisedHost).isLoopbackAddress());
        return cluster.get(
                TaskManagerOptions.BIND_HOST,
                local ? advertisedHost : NetUtils.getWildcardIPAddress());
    }
}
