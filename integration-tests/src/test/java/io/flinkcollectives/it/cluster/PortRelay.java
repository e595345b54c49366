package io.flinkcollectives.it.cluster;

import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.flink.util.IOUtils;

/** Forwards ports from one address to another, as NAT does, and keeps the bytes that pass. */
final class PortRelay implements AutoCloseable {
    private record Flow(int port, ByteArrayOutputStream bytes) {}

    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final Queue<Closeable> sockets = new ConcurrentLinkedQueue<>();
    private final Queue<Flow> flows = new ConcurrentLinkedQueue<>();

    void forward(String from, String to, int port) throws IOException {
        ServerSocket server = new ServerSocket(port, 128, InetAddress.getByName(from));
        sockets.add(server);
        threads.execute(
                () -> {
                    while (!server.isClosed()) {
                        Socket near = null;
                        try {
                            near = server.accept();
                            Socket far = new Socket(to, port);
                            pump(near, far, port);
                            pump(far, near, port);
                        } catch (IOException refused) {
                            IOUtils.closeQuietly(near);
                        }
                    }
                });
    }

    private void pump(Socket from, Socket to, int port) throws IOException {
        Flow flow = new Flow(port, new ByteArrayOutputStream());
        flows.add(flow);
        sockets.add(from);
        to.setTcpNoDelay(true);
        threads.execute(
                () -> {
                    try (from;
                            to) {
                        byte[] buffer = new byte[1 << 16];
                        for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
                            flow.bytes.write(buffer, 0, count);
                            to.getOutputStream().write(buffer, 0, count);
                        }
                    } catch (IOException closed) {
                        // The other direction has ended.
                    }
                });
    }

    /** Returns each direction of each connection to a port, with one character for each byte. */
    List<String> capture(int port) {
        return flows.stream()
                .filter(flow -> flow.port == port && flow.bytes.size() > 0)
                .map(flow -> flow.bytes.toString(StandardCharsets.ISO_8859_1))
                .toList();
    }

    @Override
    public void close() {
        IOUtils.closeAllQuietly(sockets);
        threads.shutdown();
    }
}
