package io.flinkcollectives.internal.net;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Secret;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * A stream over a message channel, so that any number of them share one socket. Each end may be a
 * window ahead of the other's reads, so a stream that nobody reads holds up no other.
 */
public final class ChannelStream implements ByteStream {
    private static final int WINDOW_BYTES = 128 << 10;
    private static final int FRAME_BYTES = WINDOW_BYTES / 4;

    /** What travels on the channel. */
    public sealed interface Frame {
        MessageCodec<Frame> CODEC = new MessageCodec<>(Frame.class);

        /** Comes first, with what a connection's handshake would carry. */
        record Open(int from, int lane) implements Frame {}

        /** The next bytes of the stream. */
        @SuppressWarnings("ArrayRecordComponent")
        record Data(byte[] bytes) implements Frame {}

        /** So many more bytes may be sent. The first one answers {@link Open}. */
        record Allowance(int bytes) implements Frame {}
    }

    private final MessageChannel<Frame> channel;
    private final Queue<ByteBuffer> arrived = new ConcurrentLinkedQueue<>();
    private final AtomicInteger credit = new AtomicInteger();
    private volatile @Nullable IOException end;
    private volatile @Nullable Selector watcher;
    private volatile boolean starved;
    private int unreturned;

    private ChannelStream(MessageChannel<Frame> channel) {
        this.channel = channel;
    }

    /** Opens a stream to an endpoint that takes them, as {@link DefaultNode#dial} does a socket. */
    public static CompletableFuture<ByteStream> dial(
            DefaultNode node, Address to, Secret secret, int from, int lane) {
        CompletableFuture<ByteStream> opened = new CompletableFuture<>();
        Ends ends =
                new Ends() {
                    @Override
                    ChannelStream open(MessageChannel<Frame> channel, Frame first) {
                        ChannelStream stream = new ChannelStream(channel);
                        stream.take(first);
                        if (!opened.complete(stream)) {
                            stream.close();
                        }
                        return stream;
                    }

                    @Override
                    void refused(IOException cause) {
                        opened.completeExceptionally(cause);
                    }
                };
        node.connect(to, secret, Frame.CODEC, ends).send(new Frame.Open(from, lane));
        return opened;
    }

    /** Takes a stream or a connection, on the node's thread. */
    @FunctionalInterface
    public interface Taker {
        void take(ByteStream stream, int from, int lane);
    }

    /** Starts an endpoint that takes both streams and connections. */
    public static MessageChannel.Server listen(DefaultNode node, Secret secret, Taker taker) {
        Ends ends =
                new Ends() {
                    @Override
                    ChannelStream open(MessageChannel<Frame> channel, Frame first) {
                        Frame.Open name = (Frame.Open) first;
                        ChannelStream stream = new ChannelStream(channel);
                        channel.send(new Frame.Allowance(WINDOW_BYTES));
                        stream.credit.set(WINDOW_BYTES);
                        taker.take(stream, name.from, name.lane);
                        return stream;
                    }
                };
        return new ChannelServer<>(node, secret, Frame.CODEC, ends, taker::take);
    }

    /** Hands each channel's events to its stream. */
    private abstract static class Ends implements MessageChannel.Receiver<Frame> {
        private final Map<MessageChannel<Frame>, ChannelStream> streams = new ConcurrentHashMap<>();

        abstract ChannelStream open(MessageChannel<Frame> channel, Frame first);

        @SuppressWarnings("UnusedVariable")
        void refused(IOException cause) {}

        @Override
        public void onMessage(MessageChannel<Frame> channel, Frame frame) {
            ChannelStream stream = streams.get(channel);
            if (stream == null) {
                streams.put(channel, open(channel, frame));
            } else {
                stream.take(frame);
            }
        }

        @Override
        public void onClosed(MessageChannel<Frame> channel, @Nullable IOException failure) {
            IOException cause =
                    failure == null ? new EOFException("the peer closed the connection") : failure;
            ChannelStream stream = streams.remove(channel);
            if (stream == null) {
                refused(cause);
            } else {
                stream.end = cause;
                stream.wake();
            }
        }
    }

    private void take(Frame frame) {
        if (frame instanceof Frame.Data data) {
            arrived.add(ByteBuffer.wrap(data.bytes));
        } else {
            credit.addAndGet(((Frame.Allowance) frame).bytes);
        }
        wake();
    }

    private void wake() {
        Selector selector = watcher;
        if (selector != null) {
            selector.wakeup();
        }
    }

    @Override
    public int read(ByteBuffer into) throws IOException {
        // Read before the queue, so that nothing can have come between the two.
        IOException ended = end;
        int before = into.position();
        for (ByteBuffer next; into.hasRemaining() && (next = arrived.peek()) != null; ) {
            int count = Math.min(into.remaining(), next.remaining());
            into.put(next.slice(next.position(), count));
            if (!next.position(next.position() + count).hasRemaining()) {
                arrived.remove();
            }
        }
        int count = into.position() - before;
        if (count == 0 && ended != null) {
            throw ended;
        }
        unreturned += count;
        if (unreturned >= FRAME_BYTES) {
            channel.send(new Frame.Allowance(unreturned));
            unreturned = 0;
        }
        return count;
    }

    @Override
    public int write(ByteBuffer from) throws IOException {
        IOException ended = end;
        if (ended != null) {
            throw ended;
        }
        int before = from.position();
        for (int count;
                (count = Math.min(from.remaining(), Math.min(FRAME_BYTES, credit.get()))) > 0; ) {
            byte[] bytes = new byte[count];
            from.get(bytes);
            credit.addAndGet(-count);
            channel.send(new Frame.Data(bytes));
        }
        starved = from.hasRemaining();
        return from.position() - before;
    }

    @Override
    public void watch(Selector selector, int operations) {
        watcher = operations == 0 ? null : selector;
        // What came since the last attempt has woken nobody.
        if (((operations & SelectionKey.OP_READ) != 0 && !arrived.isEmpty())
                || ((operations & SelectionKey.OP_WRITE) != 0 && credit.get() > 0)
                || end != null) {
            wake();
        }
    }

    @Override
    public boolean awaitsCredit() {
        return starved;
    }

    @Override
    public void close() {
        channel.close();
        arrived.clear();
    }
}
