package io.flinkcollectives.testing;

import io.flinkcollectives.spi.Address;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.ThrowingRunnable;

/** Forwards one loopback connection to an address, and can record, swallow or reset it. */
public final class Relay implements AutoCloseable {
    private final ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
    private final List<Socket> sockets = new CopyOnWriteArrayList<>();
    private final List<ByteArrayOutputStream> captures =
            List.of(new ByteArrayOutputStream(), new ByteArrayOutputStream());
    private final Address target;
    private volatile boolean silent;

    public Relay(Address target) throws IOException {
        this.target = target;
        start(
                () -> {
                    sockets.add(server.accept());
                    sockets.add(new Socket(target.host(), target.port()));
                    start(() -> forward(0));
                    forward(1);
                });
    }

    private static void start(ThrowingRunnable<IOException> work) {
        Thread thread =
                new Thread(
                        () -> {
                            try {
                                work.run();
                            } catch (IOException e) {
                                // A relay ends when one of its sockets closes.
                            }
                        },
                        "relay");
        thread.setDaemon(true);
        thread.start();
    }

    private void forward(int from) throws IOException {
        byte[] bytes = new byte[16 << 10];
        Socket to = sockets.get(1 - from);
        to.setTcpNoDelay(true);
        for (int count; (count = sockets.get(from).getInputStream().read(bytes)) >= 0; ) {
            if (!silent) {
                captures.get(from).write(bytes, 0, count);
                to.getOutputStream().write(bytes, 0, count);
            }
        }
        to.shutdownOutput();
    }

    /** Returns the target's address, by way of this relay. */
    public Address address() {
        return new Address(target.host(), server.getLocalPort(), target.node(), target.endpoint());
    }

    public byte[] sentByClient() {
        return captures.get(0).toByteArray();
    }

    public boolean hasCarried(byte[] bytes) {
        String wanted = new String(bytes, StandardCharsets.ISO_8859_1);
        return captures.stream()
                .anyMatch(
                        capture -> capture.toString(StandardCharsets.ISO_8859_1).contains(wanted));
    }

    public void silence() {
        silent = true;
    }

    public void reset() throws IOException {
        for (Socket socket : sockets) {
            socket.setSoLinger(true, 0);
        }
        close();
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(server);
        sockets.forEach(IOUtils::closeQuietly);
    }
}
