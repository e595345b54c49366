package io.flinkcollectives.internal.net;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * An ordered two-way stream of messages: by reference within a node, else over TCP with heartbeats.
 * It has no back-pressure; its users bound what they send.
 *
 * @param <M> the type of the messages
 */
public interface Wire<M> {
    /** Sends without waiting, from any thread. A closed wire drops the message. */
    void send(M message);

    /** Closes after what was sent, and tells the other end that this was on purpose. */
    void close();

    /** Gets a wire's events, on the sender's thread or the node's. It must not block. */
    interface Receiver<M> {
        void onMessage(Wire<M> wire, M message);

        /** The other end closed, or with a {@code failure}, the connection was lost. */
        void onClosed(Wire<M> wire, @Nullable IOException failure);
    }

    static <M> Wire<M> connect(
            Node node, Address to, Secret secret, RecordCodec<M> codec, Receiver<M> receiver) {
        if (!node.sharesMemory(to)) {
            return TcpWire.dial(node, to, secret, codec, receiver);
        }
        LocalWire<M> wire = new LocalWire<>(receiver);
        @SuppressWarnings("unchecked")
        WireServer<M> server = (WireServer<M>) node.acceptorAt(to);
        if (server == null) {
            receiver.onClosed(wire, null);
        } else {
            server.accept(wire);
        }
        return wire;
    }
}
