package io.flinkcollectives.spi;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * An ordered two-way stream of messages: by reference within a node, else over TCP with heartbeats.
 * It has no back-pressure; its users bound what they send.
 *
 * @param <M> the type of the messages
 */
public interface MessageChannel<M> {
    /** Sends without waiting, from any thread. A closed channel drops the message. */
    void send(M message);

    /** Closes after what was sent, and tells the other end that this was on purpose. */
    void close();

    /** Gets a channel's events, on the sender's thread or the node's. It must not block. */
    interface Receiver<M> {
        void onMessage(MessageChannel<M> channel, M message);

        /** The other end closed, or with a {@code failure}, the connection was lost. */
        void onClosed(MessageChannel<M> channel, @Nullable IOException failure);
    }

    /** An endpoint that takes channels, and closes them when it closes. */
    interface Server extends AutoCloseable {
        Address address();

        @Override
        void close();
    }
}
