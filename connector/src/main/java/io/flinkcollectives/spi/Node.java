package io.flinkcollectives.spi;

import io.flinkcollectives.internal.net.DefaultNode;
import java.io.IOException;

/**
 * One job's presence in one TaskManager: one port and one thread, shared by all its endpoints.
 * Endpoints of one node may share memory.
 */
public interface Node extends AutoCloseable {
    /** Returns the node with this key, which lives until each user has closed it. */
    static Node acquire(String key, NodeSettings settings) throws IOException {
        return DefaultNode.acquire(key, settings);
    }

    /** Tells whether this node reaches the address through memory. */
    boolean sharesMemory(Address address);

    /** Takes channels from all who know the secret. */
    <M> MessageChannel.Server listen(
            Secret secret, MessageCodec<M> codec, MessageChannel.Receiver<M> receiver);

    /** Opens a channel without waiting. The receiver hears of a failure to connect. */
    <M> MessageChannel<M> connect(
            Address to, Secret secret, MessageCodec<M> codec, MessageChannel.Receiver<M> receiver);

    @Override
    void close();
}
