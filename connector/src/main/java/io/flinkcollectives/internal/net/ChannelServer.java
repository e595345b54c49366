package io.flinkcollectives.internal.net;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Secret;
import java.util.ArrayList;
import java.util.List;

/** Keeps the channels that an endpoint has taken, to close them with it. */
final class ChannelServer<M> implements DefaultNode.Acceptor, MessageChannel.Server {
    private final DefaultNode node;
    private final MessageCodec<M> codec;
    private final MessageChannel.Receiver<M> receiver;
    private final List<MessageChannel<M>> channels = new ArrayList<>();
    private final Address address;
    private boolean closed;

    ChannelServer(
            DefaultNode node,
            Secret secret,
            MessageCodec<M> codec,
            MessageChannel.Receiver<M> receiver) {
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
    public void accept(Connection connection, int from, int lane) {
        keep(TcpChannel.accept(node, connection, codec, receiver));
    }

    void accept(LocalChannel<M> client) {
        keep(client.join(receiver));
    }

    private void keep(MessageChannel<M> channel) {
        synchronized (channels) {
            if (!closed) {
                channels.add(channel);
                return;
            }
        }
        channel.close();
    }

    @Override
    public void close() {
        node.stopListening(address);
        synchronized (channels) {
            closed = true;
        }
        channels.forEach(MessageChannel::close);
    }
}
