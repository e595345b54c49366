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
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * One end of the socket that carries all of a node's channels to one endpoint. Senders write on
 * their own thread; the node's thread reads. The body of each frame is
 *
 * <pre>
 * channel (4), OPEN, MESSAGE or CLOSE (1), the message
 * </pre>
 */
final class Trunk<M> {
    /** What a trunk gives as its lane when it dials. */
    static final int LANE = -1;

    private static final int READ_BYTES = 32 << 10;
    private static final int PREFIX_BYTES = 5;
    private static final byte OPEN = 0;
    private static final byte MESSAGE = 1;
    private static final byte CLOSE = 2;

    private final DefaultNode node;
    private final MessageCodec<M> codec;
    private final Map<Integer, TcpChannel> channels = new ConcurrentHashMap<>();
    private final Consumer<Trunk<M>> onEnd;

    /** Takes the channels that the other end opens; null on the end that dialled. */
    private final MessageChannel.@Nullable Receiver<M> server;

    // Guarded by this.
    private final Queue<ByteBuffer> unsent = new ArrayDeque<>();
    private @Nullable Connection connection;
    private @Nullable SelectionKey key;
    private boolean closing;
    private int opened;

    // Only the node's thread touches these.
    private final FrameDecoder decoder = new FrameDecoder();
    private final ByteBuffer in = ByteBuffer.allocate(READ_BYTES);
    private int silentBeats;
    private boolean ended;

    private Trunk(
            DefaultNode node,
            MessageCodec<M> codec,
            MessageChannel.@Nullable Receiver<M> server,
            Consumer<Trunk<M>> onEnd) {
        this.node = node;
        this.codec = codec;
        this.server = server;
        this.onEnd = onEnd;
        node.loop().execute(() -> node.countTrunks(1));
    }

    /** Returns a trunk that is yet to {@link #dial}. It closes with its last channel. */
    static <M> Trunk<M> outgoing(
            DefaultNode node, MessageCodec<M> codec, Consumer<Trunk<M>> onEnd) {
        return new Trunk<>(node, codec, null, onEnd);
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    void dial(Address to, Secret secret) {
        node.dial(to, secret, 0, LANE)
                .whenCompleteAsync(
                        (proven, failure) -> {
                            if (failure == null) {
                                start(proven);
                            } else {
                                end(new IOException(failure.getMessage(), failure));
                            }
                        },
                        node.loop()::execute);
    }

    static <M> Trunk<M> accept(
            DefaultNode node,
            Connection connection,
            MessageCodec<M> codec,
            MessageChannel.Receiver<M> receiver) {
        Trunk<M> trunk = new Trunk<>(node, codec, receiver, ended -> {});
        node.loop().execute(() -> trunk.start(connection));
        return trunk;
    }

    /** Opens a channel, or returns null if this trunk is closing. */
    synchronized @Nullable MessageChannel<M> open(MessageChannel.Receiver<M> receiver) {
        if (closing) {
            return null;
        }
        TcpChannel channel = new TcpChannel(opened++, receiver);
        channels.put(channel.number, channel);
        channel.write(OPEN, null);
        return channel;
    }

    /** One end of a channel between nodes. */
    private final class TcpChannel implements MessageChannel<M> {
        final int number;
        final Receiver<M> receiver;

        TcpChannel(int number, Receiver<M> receiver) {
            this.number = number;
            this.receiver = receiver;
        }

        @Override
        public void send(M message) {
            if (channels.containsKey(number)) {
                write(MESSAGE, message);
            }
        }

        @Override
        public void close() {
            write(CLOSE, null);
            remove(number);
        }

        void write(byte type, @Nullable M message) {
            DataOutputSerializer frame = new DataOutputSerializer(64);
            try {
                frame.writeInt(0);
                frame.writeInt(number);
                frame.writeByte(type);
                if (message != null) {
                    codec.write(message, frame);
                }
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            enqueue(frame.wrapAsByteBuffer().putInt(0, frame.length() - Integer.BYTES), false);
        }
    }

    private synchronized @Nullable TcpChannel remove(int number) {
        TcpChannel channel = channels.remove(number);
        if (server == null && channels.isEmpty()) {
            close();
        }
        return channel;
    }

    private void deliver(byte[] frame) throws IOException {
        if (frame.length < PREFIX_BYTES) {
            throw new IOException("a frame names no channel");
        }
        int number = ByteBuffer.wrap(frame).getInt();
        byte type = frame[Integer.BYTES];
        if (type == OPEN && server != null) {
            synchronized (this) {
                if (!closing) {
                    channels.put(number, new TcpChannel(number, server));
                }
            }
            return;
        }
        TcpChannel channel = type == CLOSE ? remove(number) : channels.get(number);
        if (channel != null && type == CLOSE) {
            channel.receiver.onClosed(channel, null);
        } else if (channel != null) {
            channel.receiver.onMessage(channel, codec.decode(frame, PREFIX_BYTES));
        }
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

    /** Closes all channels, after what was sent. */
    synchronized void close() {
        channels.clear();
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
                if (decoder.feed(in.flip(), this::deliver)) {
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
        List<TcpChannel> lost;
        synchronized (this) {
            lost = List.copyOf(channels.values());
            channels.clear();
            closing = true;
            unsent.clear();
            IOUtils.closeQuietly(connection);
        }
        node.countTrunks(-1);
        onEnd.accept(this);
        lost.forEach(channel -> channel.receiver.onClosed(channel, failure));
    }
}
