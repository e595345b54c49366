package io.flinkcollectives.it.cluster;

import io.flinkcollectives.it.cluster.ProcessCluster.Host;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/**
 * Two TaskManagers that bind one address and advertise another, with a {@link PortRelay} between.
 */
final class RelayedCluster implements AutoCloseable {
    static final int LINK_PORT = 16200;
    static final String LINK_PORTS = LINK_PORT + "-" + (LINK_PORT + 1);
    private static final int RPC_PORT = 16121;
    private static final int DATA_PORT = 16122;

    final PortRelay relay = new PortRelay();
    static final List<String> ADVERTISED =
            List.of(Host.onLoopback().address(), Host.onLoopback().address());
    final ProcessCluster flink;

    RelayedCluster(String name, List<Path> lib, String... options) throws IOException {
        flink = new ProcessCluster(name, lib, Host.onLoopback(), options);
        for (String address : ADVERTISED) {
            Host host = Host.onLoopback();
            for (int port : List.of(RPC_PORT, DATA_PORT, LINK_PORT, LINK_PORT + 1)) {
                relay.forward(address, host.address(), port);
            }
            flink.startTaskManager(
                    host,
                    "taskmanager.host=" + address,
                    "taskmanager.rpc.port=" + RPC_PORT,
                    "taskmanager.data.port=" + DATA_PORT,
                    "collectives.port-range=" + LINK_PORTS);
        }
        flink.awaitReady();
    }

    @Override
    public void close() throws IOException {
        try (relay) {
            flink.close();
        }
    }
}
