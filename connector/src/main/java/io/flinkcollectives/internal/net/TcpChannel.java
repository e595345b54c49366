package io.flinkcollectives.internal.net;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Secret;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * One end of a channel between nodes. Senders write on their own thread; the node's thread reads.
 */
final class TcpChannel<M> implements MessageChannel<M> {
    private static final int READ_BYTES = 32 << 10;

    private final DefaultNode node;
    private final MessageCodec<M> codec;
    private final Receiver<M> receiver;

    // Guarded by this.
    private final Queue<ByteBuffer> unsent = new ArrayDeque<>();
    private @Nullable Connection connection;
    private @Nullable SelectionKey key;
    private boolean closing;

    // Only the node's thread touches these.
    private final FrameDecoder decoder = new FrameDecoder();
    private final ByteBuffer in = ByteBuffer.allocate(READ_BYTES);
    private int silentBeats;
    private boolean ended;

    private TcpChannel(DefaultNode node, MessageCodec<M> codec, Receiver<M> receiver) {
        this.node = node;
        this.codec = codec;
        this.receiver = receiver;
        node.loop().execute(() -> node.countChannels(1));
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    static <M> MessageChannel<M> dial(
            DefaultNode node,
            Address to,
            Secret secret,
            MessageCodec<M> codec,
            Receiver<M> receiver) {
        TcpChannel<M> channel = new TcpChannel<>(node, codec, receiver);
        node.dial(to, secret, 0, 0)
                .whenCompleteAsync(
                        (connection, failure) -> {
                            if (failure == null) {
                                channel.start(connection);
                            } else {
                                channel.end(new IOException(failure.getMessage(), failure));
                            }
                        },
                        node.loop()::execute);
        return channel;
    }

    static <M> MessageChannel<M> accept(
            DefaultNode node, Connection connection, MessageCodec<M> codec, Receiver<M> receiver) {
        TcpChannel<M> channel = new TcpChannel<>(node, codec, receiver);
        node.loop().execute(() -> channel.start(connection));
        return channel;
    }

    private void start(Connection proven) {
        try {
            synchronized (this) {
                connection = proven;
                key = node.loop().register(proven.socket(), SelectionKey.OP_READ, this::onReady);
            }
            beat();
        } catch (IOException e) {
            end(e);
        }
    }

    @Override
    public void send(M message) {
        DataOutputSerializer frame = new DataOutputSerializer(64);
        try {
            frame.writeInt(0);
            codec.write(message, frame);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        enqueue(frame.wrapAsByteBuffer().putInt(0, frame.length() - Integer.BYTES), false);
    }

    @Override
    public void close() {
        enqueue(ByteBuffer.allocate(Integer.BYTES).putInt(0, FrameDecoder.GOODBYE), true);
    }

    private synchronized void enqueue(ByteBuffer frame, boolean last) {
        if (!closing) {
            closing = last;
            unsent.add(frame);
            if (unsent.size() == 1 && !writeUnsent()) {
                node.loop().execute(this::onReady);
            }
        }
    }

    /** Tells whether all is written. A failure shows when reading, after any goodbye before it. */
    private synchronized boolean writeUnsent() {
        if (connection == null) {
            return true;
        }
        try {
            for (ByteBuffer frame; (frame = unsent.peek()) != null; unsent.remove()) {
                connection.write(frame);
                if (frame.hasRemaining()) {
                    return false;
                }
            }
            return connection.flush();
        } catch (IOException e) {
            unsent.clear();
            return true;
        }
    }

    private void onReady() {
        try {
            while (!ended && exchange()) {
                silentBeats = 0;
                if (decoder.feed(
                        in.flip(), frame -> receiver.onMessage(this, codec.decode(frame)))) {
                    end(null);
                }
            }
        } catch (IOException e) {
            end(e);
        } catch (RuntimeException | Error e) {
            end(new IOException(e.toString(), e));
        }
    }

    /** Writes and reads once, and tells whether anything was read. */
    private synchronized boolean exchange() throws IOException {
        requireNonNull(key)
                .interestOps(SelectionKey.OP_READ | (writeUnsent() ? 0 : SelectionKey.OP_WRITE));
        return requireNonNull(connection).read(in.clear()) > 0;
    }

    /** Counts beats, not time, so that a pause of this JVM is not blamed on the peer. */
    private void beat() {
        Duration timeout = node.settings().timeout();
        int beatsPerTimeout = 10;
        enqueue(ByteBuffer.allocate(Integer.BYTES).putInt(0, FrameDecoder.HEARTBEAT), false);
        onReady();
        if (++silentBeats > beatsPerTimeout) {
            end(new SocketTimeoutException("no heartbeat for " + timeout.toMillis() + " ms"));
        }
        if (!ended) {
            node.loop().schedule(timeout.dividedBy(beatsPerTimeout), this::beat);
        }
    }

    private void end(@Nullable IOException failure) {
        if (ended) {
            return;
        }
        ended = true;
        boolean expected;
        synchronized (this) {
            expected = closing;
            closing = true;
            unsent.clear();
            IOUtils.closeQuietly(connection);
        }
        node.countChannels(-1);
        if (!expected) {
            receiver.onClosed(this, failure);
        }
    }
}
