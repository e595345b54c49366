package io.flinkcollectives.internal.net;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Secret;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Keeps the channels that an endpoint has taken, to close them with it. */
final class ChannelServer<M> implements DefaultNode.Acceptor, MessageChannel.Server {
    private final DefaultNode node;
    private final MessageCodec<M> codec;
    private final MessageChannel.Receiver<M> receiver;
    private final DefaultNode.@Nullable Acceptor bare;
    private final List<Runnable> closers = new ArrayList<>();
    private final Address address;
    private boolean closed;

    /** Starts an endpoint, where {@code bare} takes the connections that are not for channels. */
    ChannelServer(
            DefaultNode node,
            Secret secret,
            MessageCodec<M> codec,
            MessageChannel.Receiver<M> receiver,
            DefaultNode.@Nullable Acceptor bare) {
        this.bare = bare;
        this.node = node;
        this.codec = codec;
        this.receiver = receiver;
        this.address = node.listen(secret, this);
    }

    @Override
    public Address address() {
        return address;
    }

    @Override
    public void accept(Connection connection, int from, int lane) throws IOException {
        if (bare == null || lane == Trunk.LANE) {
            keep(Trunk.accept(node, connection, codec, receiver)::close);
        } else {
            bare.accept(connection, from, lane);
        }
    }

    void accept(LocalChannel<M> client) {
        keep(client.join(receiver)::close);
    }

    private void keep(Runnable closer) {
        synchronized (closers) {
            if (!closed) {
                closers.add(closer);
                return;
            }
        }
        closer.run();
    }

    @Override
    public void close() {
        node.stopListening(address);
        synchronized (closers) {
            closed = true;
        }
        closers.forEach(Runnable::run);
    }
}
