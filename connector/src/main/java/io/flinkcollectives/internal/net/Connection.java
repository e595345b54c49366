package io.flinkcollectives.internal.net;

import io.flinkcollectives.spi.NodeSettings;
import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.function.FunctionWithException;
import org.jspecify.annotations.Nullable;

/** A non-blocking socket. One thread uses it at a time. */
public sealed class Connection implements ByteStream permits TlsConnection {
    /** The JDK copies a heap buffer through a direct one as large, which the thread then keeps. */
    private static final int HEAP_IO_BYTES = 64 << 10;

    private final SocketChannel socket;

    Connection(SocketChannel socket) throws IOException {
        this.socket = socket;
        socket.configureBlocking(false);
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
    }

    static Connection over(SocketChannel socket, NodeSettings.@Nullable Tls tls, boolean client)
            throws IOException {
        return tls == null
                ? new Connection(socket)
                : new TlsConnection(socket, tls.newEngine(client));
    }

    public SocketChannel socket() {
        return socket;
    }

    @Override
    public void watch(Selector selector, int operations) throws IOException {
        socket.register(selector, operations);
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
        int count = isLargeOnHeap(into) ? inSlices(into, socket::read) : socket.read(into);
        if (count < 0) {
            throw new EOFException("the peer closed the connection");
        }
        return count;
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        return isLargeOnHeap(from) ? inSlices(from, socket::write) : socket.write(from);
    }

    /** Takes one system call, so that the head needs no packet of its own. */
    @Override
    public int write(ByteBuffer head, ByteBuffer body) throws IOException {
        return this instanceof TlsConnection || isLargeOnHeap(body)
                ? ByteStream.super.write(head, body)
                : (int) socket.write(new ByteBuffer[] {head, body});
    }

    private static boolean isLargeOnHeap(ByteBuffer bytes) {
        return !bytes.isDirect() && bytes.remaining() > HEAP_IO_BYTES;
    }

    /** Reads or writes until the socket has or takes no more. */
    private static int inSlices(
            ByteBuffer bytes, FunctionWithException<ByteBuffer, Integer, IOException> transfer)
            throws IOException {
        int total = 0;
        for (int count = HEAP_IO_BYTES; count == HEAP_IO_BYTES && bytes.hasRemaining(); ) {
            int at = bytes.position();
            count = transfer.apply(bytes.slice(at, Math.min(HEAP_IO_BYTES, bytes.remaining())));
            if (count < 0) {
                return total > 0 ? total : count;
            }
            bytes.position(at + count);
            total += count;
        }
        return total;
    }

    /** Tells whether a write that took nothing waits for room, and not for TLS's own handshake. */
    boolean waitsForRoom() {
        return true;
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(socket);
    }
}
