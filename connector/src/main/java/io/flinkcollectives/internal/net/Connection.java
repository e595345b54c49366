package io.flinkcollectives.internal.net;

import io.flinkcollectives.spi.NodeSettings;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.SocketChannel;
import java.security.NoSuchAlgorithmException;
import javax.net.ssl.SSLContext;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;
import tlschannel.ClientTlsChannel;
import tlschannel.HeapBufferAllocator;
import tlschannel.NeedsWriteException;
import tlschannel.ServerTlsChannel;
import tlschannel.TlsChannelBuilder;
import tlschannel.WouldBlockException;

/** A non-blocking socket, with or without TLS. One thread uses it at a time. */
public final class Connection implements Closeable {
    private final SocketChannel socket;
    private final ByteChannel channel;
    private boolean tlsWantsWrite;

    Connection(SocketChannel socket, NodeSettings.@Nullable Tls tls, boolean client)
            throws IOException {
        this.socket = socket;
        socket.configureBlocking(false);
        socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
        channel = tls == null ? socket : secure(socket, tls, client);
    }

    private static ByteChannel secure(SocketChannel socket, NodeSettings.Tls tls, boolean client)
            throws IOException {
        if (client) {
            return onHeap(ClientTlsChannel.newBuilder(socket, tls.newEngine(true))).build();
        }
        try {
            // The server's builder insists on a context, which the engine factory then ignores.
            return onHeap(ServerTlsChannel.newBuilder(socket, SSLContext.getInstance("TLS")))
                    .withEngineFactory(unused -> tls.newEngine(false))
                    .build();
        } catch (NoSuchAlgorithmException e) {
            throw new IOException(e);
        }
    }

    /** Tasks have little direct memory, and there may be a connection for each peer. */
    private static <B extends TlsChannelBuilder<B>> B onHeap(B builder) {
        return builder.withEncryptedBufferAllocator(new HeapBufferAllocator())
                .withReleaseBuffers(false);
    }

    public SocketChannel socket() {
        return socket;
    }

    /** Reads what has arrived, and returns how many bytes that was. */
    public int read(ByteBuffer into) throws IOException {
        int before = into.position();
        try {
            if (channel.read(into) < 0) {
                throw new EOFException("the peer closed the connection");
            }
        } catch (WouldBlockException e) {
            tlsWantsWrite |= e instanceof NeedsWriteException;
        }
        return into.position() - before;
    }

    /** Writes what the socket takes, and returns how many bytes that was. */
    public int write(ByteBuffer from) throws IOException {
        int before = from.position();
        try {
            channel.write(from);
            tlsWantsWrite = false;
        } catch (WouldBlockException e) {
            tlsWantsWrite = e instanceof NeedsWriteException;
        }
        return from.position() - before;
    }

    /** Pushes on what TLS has taken but not yet sent, and tells whether nothing is left. */
    public boolean flush() throws IOException {
        if (tlsWantsWrite) {
            write(ByteBuffer.allocate(0));
        }
        return !tlsWantsWrite;
    }

    /** Tells whether a write that took nothing waits for room, and not for TLS's own handshake. */
    boolean waitsForRoom() {
        return channel == socket || tlsWantsWrite;
    }

    @Override
    public void close() {
        IOUtils.closeQuietly(socket);
    }
}
