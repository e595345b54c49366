package io.flinkcollectives.spi;

import io.flinkcollectives.CollectiveOptions;
import java.time.Duration;
import javax.net.ssl.SSLEngine;
import org.apache.flink.configuration.HeartbeatManagerOptions;
import org.apache.flink.configuration.ReadableConfig;
import org.jspecify.annotations.Nullable;

/**
 * How a node listens and dials.
 *
 * @param portRange null for a node that no other will ever dial
 * @param tcpOnly whether endpoints of this node reach each other by socket too
 * @param timeout how long a connection may stay silent
 */
public record NodeSettings(
        String bindHost,
        String externalHost,
        @Nullable String portRange,
        boolean tcpOnly,
        Duration timeout,
        @Nullable Tls tls) {

    /** Makes the engines for mutual TLS. */
    @FunctionalInterface
    public interface Tls {
        SSLEngine newEngine(boolean client);
    }

    public static NodeSettings of(
            ReadableConfig options, String bindHost, String externalHost, @Nullable Tls tls) {
        return new NodeSettings(
                bindHost,
                externalHost,
                options.get(CollectiveOptions.PORT_RANGE),
                options.get(CollectiveOptions.LINK) == CollectiveOptions.LinkMode.TCP,
                options.get(HeartbeatManagerOptions.HEARTBEAT_TIMEOUT),
                tls);
    }

    public NodeSettings withoutPort() {
        return new NodeSettings(bindHost, externalHost, null, tcpOnly, timeout, tls);
    }
}
