package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.net.ByteStream;
import io.flinkcollectives.internal.net.ChannelStream;
import io.flinkcollectives.internal.net.DefaultNode;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Secret;
import java.nio.channels.ClosedChannelException;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * What a group's ranks on one node share: an endpoint, the roster, and the sockets to other nodes.
 *
 * <p>The links of the whole group's workers have a socket each, which the calling thread reads
 * itself, and so have the first few others to each node. All further links to that node share one
 * socket. So the sockets grow with the nodes, whichever ranks talk to each other.
 */
final class NodeLinks {
    private static final int SPARE_SOCKETS = 8;

    /** The end of a link at one of this node's ranks. */
    record LinkEnd(int rank, int peer, int lane) {}

    final CompletableFuture<Control.Roster> roster = new CompletableFuture<>();

    private final DefaultNode node;
    private final Secret secret;
    private final MessageChannel.Server server;
    private final Map<LinkEnd, CompletableFuture<ByteStream>> streams = new ConcurrentHashMap<>();
    private final Map<Address, Integer> spareTaken = new ConcurrentHashMap<>();
    private final Set<Integer> left = ConcurrentHashMap.newKeySet();
    private volatile boolean closed;

    /** Listens at once, since a peer may dial before the roster is here. */
    NodeLinks(DefaultNode node, Secret secret) {
        this.node = node;
        this.secret = secret;
        this.server =
                ChannelStream.listen(
                        node,
                        secret,
                        (stream, from, lane) ->
                                arrive(new LinkEnd(lane >> 8, from, lane & 0xFF), stream));
    }

    Address address() {
        return server.address();
    }

    private void arrive(LinkEnd end, ByteStream stream) {
        if (!stream(end).complete(stream) || closed || left.contains(end.rank)) {
            stream.close();
        }
    }

    CompletableFuture<ByteStream> stream(LinkEnd end) {
        return streams.computeIfAbsent(end, key -> new CompletableFuture<>());
    }

    /** Opens a link. Of two nodes, always the same one must dial. */
    @SuppressWarnings("FutureReturnValueIgnored")
    void dial(LinkEnd end, Address to, boolean betweenWorkers) {
        int lane = end.peer << 8 | end.lane;
        CompletableFuture<? extends ByteStream> dialled =
                betweenWorkers || spareTaken.merge(to, 1, Integer::sum) <= SPARE_SOCKETS
                        ? node.dial(to, secret, end.rank, lane)
                        : ChannelStream.dial(node, to, secret, end.rank, lane);
        dialled.whenComplete(
                (stream, failure) -> {
                    if (failure == null) {
                        arrive(end, stream);
                    } else {
                        stream(end).completeExceptionally(failure);
                    }
                });
    }

    /** Closes one rank's links. */
    void leave(int rank) {
        left.add(rank);
        closeStreams(end -> end.rank == rank);
    }

    void close() {
        closed = true;
        closeStreams(end -> true);
        server.close();
    }

    private void closeStreams(Predicate<LinkEnd> which) {
        streams.forEach(
                (end, stream) -> {
                    if (which.test(end)
                            && !stream.completeExceptionally(new ClosedChannelException())
                            && !stream.isCompletedExceptionally()) {
                        stream.join().close();
                    }
                });
        // A closed socket keeps its descriptor until the node's selector has seen that.
        node.loop().execute(() -> {});
    }
}
