package io.flinkcollectives.internal.net;

import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLEngineResult;
import javax.net.ssl.SSLEngineResult.Status;

/**
 * A connection through the JDK's TLS engine. Its buffers are on the heap, as tasks have little
 * direct memory. They start small, so that a stranger costs little, and are kept ready to be read.
 */
final class TlsConnection extends Connection {
    private static final int FIRST_BYTES = 1024;

    private final SSLEngine engine;
    private ByteBuffer unsent = ByteBuffer.allocate(0);
    private ByteBuffer received = ByteBuffer.allocate(0);
    private ByteBuffer decrypted = ByteBuffer.allocate(0);

    TlsConnection(SocketChannel socket, SSLEngine engine) throws IOException {
        super(socket);
        this.engine = engine;
        engine.beginHandshake();
    }

    /** Gives one record at most, so that what came before a failure is not lost with it. */
    @Override
    public int read(ByteBuffer into) throws IOException {
        while (!decrypted.hasRemaining() && shakeHands() && decrypt()) {}
        int count = Math.min(into.remaining(), decrypted.remaining());
        into.put(decrypted.array(), decrypted.position(), count);
        decrypted.position(decrypted.position() + count);
        return count;
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        int before = from.position();
        while (shakeHands() && flush() && from.hasRemaining()) {
            encrypt(from);
        }
        return from.position() - before;
    }

    @Override
    public boolean flush() throws IOException {
        if (unsent.hasRemaining()) {
            super.write(unsent);
        }
        return !unsent.hasRemaining();
    }

    @Override
    boolean waitsForRoom() {
        return unsent.hasRemaining();
    }

    /** Advances a handshake or a change of keys, and returns false if that waits for the peer. */
    private boolean shakeHands() throws IOException {
        while (true) {
            switch (engine.getHandshakeStatus()) {
                case NEED_TASK -> engine.getDelegatedTask().run();
                case NEED_WRAP -> {
                    // It queues behind what is unsent, so a full socket never holds up a read.
                    encrypt(ByteBuffer.allocate(0));
                    flush();
                }
                case NEED_UNWRAP -> {
                    if (!decrypt()) {
                        return false;
                    }
                }
                default -> {
                    return true;
                }
            }
        }
    }

    private void encrypt(ByteBuffer from) throws IOException {
        unsent = withRoom(unsent, engine.getSession().getPacketBufferSize());
        try {
            status(engine.wrap(from, unsent));
        } finally {
            unsent.flip();
        }
    }

    /** Takes one step towards the next record, and returns false if that needs more bytes. */
    private boolean decrypt() throws IOException {
        Status status;
        try {
            status = status(engine.unwrap(received, decrypted.compact()));
        } finally {
            decrypted.flip();
        }
        if (status == Status.BUFFER_OVERFLOW) {
            decrypted = withRoom(decrypted, engine.getSession().getApplicationBufferSize()).flip();
        } else if (status == Status.BUFFER_UNDERFLOW) {
            received = withRoom(received, Math.max(FIRST_BYTES, received.remaining()));
            try {
                return super.read(received) > 0;
            } finally {
                received.flip();
            }
        }
        return true;
    }

    private static Status status(SSLEngineResult result) throws EOFException {
        if (result.getStatus() == Status.CLOSED) {
            throw new EOFException("the peer closed the connection");
        }
        return result.getStatus();
    }

    /** Returns a buffer with this one's unread bytes, ready to take so many more. */
    private static ByteBuffer withRoom(ByteBuffer buffer, int room) {
        return buffer.capacity() - buffer.remaining() >= room
                ? buffer.compact()
                : ByteBuffer.allocate(buffer.capacity() + room).put(buffer);
    }
}
