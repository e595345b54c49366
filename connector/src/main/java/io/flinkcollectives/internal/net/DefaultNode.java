package io.flinkcollectives.internal.net;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.spi.NodeSettings;
import io.flinkcollectives.spi.Secret;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.NetUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Listens and dials. Beyond message channels, it gives the links bare connections. */
public final class DefaultNode implements Node {
    private static final Logger LOG = LoggerFactory.getLogger(DefaultNode.class);
    private static final Map<String, DefaultNode> SHARED = new HashMap<>();
    private static final int MAX_UNPROVEN = 2048;
    private static final Duration LINGER = Duration.ofSeconds(1);

    /** Takes a proven connection, on the node's thread. */
    @FunctionalInterface
    public interface Acceptor {
        void accept(Connection connection, int from, int lane) throws IOException;
    }

    record Endpoint(Secret secret, Acceptor acceptor) {}

    private record TrunkName(Address to, ByteBuffer secret) {}

    private final Map<TrunkName, Trunk<?>> trunks = new ConcurrentHashMap<>();
    private final String key;
    private final NodeSettings settings;
    private final UUID id = UUID.randomUUID();
    private final Map<UUID, Endpoint> endpoints = new ConcurrentHashMap<>();
    private final SharedObjects sharedObjects = new SharedObjects();
    private final @Nullable ServerSocketChannel server;
    private final EventLoop loop;
    private int users;

    // Only the loop's thread touches these.
    private final Set<Handshake> unproven = new LinkedHashSet<>();
    private int openTrunks;
    private boolean closing;

    private DefaultNode(String key, NodeSettings settings) throws IOException {
        this.key = key;
        this.settings = settings;
        String range = settings.portRange();
        ServerSocketChannel bound = range == null ? null : bind(settings.bindHost(), range);
        server = bound;
        loop = new EventLoop();
        if (bound != null) {
            SelectionKey accepting = loop.register(bound, 0, () -> {});
            accepting.attach((Runnable) () -> accept(bound, accepting));
            loop.execute(() -> accepting.interestOps(SelectionKey.OP_ACCEPT));
        }
    }

    public static DefaultNode acquire(String key, NodeSettings settings) throws IOException {
        synchronized (SHARED) {
            DefaultNode node = SHARED.get(key);
            if (node == null) {
                node = new DefaultNode(key, settings);
                SHARED.put(key, node);
            }
            node.users++;
            return node;
        }
    }

    private static ServerSocketChannel bind(String host, String portRange) throws IOException {
        InetAddress address = InetAddress.getByName(host);
        IOException last = null;
        for (Iterator<Integer> ports = NetUtils.getPortRangeFromString(portRange);
                ports.hasNext(); ) {
            ServerSocketChannel server = ServerSocketChannel.open();
            try {
                server.bind(new InetSocketAddress(address, ports.next()), MAX_UNPROVEN)
                        .configureBlocking(false);
                return server;
            } catch (IOException e) {
                server.close();
                last = e;
            }
        }
        throw new IOException(
                "No port of %s %s could be bound on %s. Each job takes one on each TaskManager."
                        .formatted(CollectiveOptions.PORT_RANGE.key(), portRange, host),
                last);
    }

    public NodeSettings settings() {
        return settings;
    }

    public EventLoop loop() {
        return loop;
    }

    public SharedObjects sharedObjects() {
        return sharedObjects;
    }

    @Override
    public boolean sharesMemory(Address address) {
        return !settings.tcpOnly() && address.node().equals(id);
    }

    public Address listen(Secret secret, Acceptor acceptor) {
        UUID endpoint = UUID.randomUUID();
        endpoints.put(endpoint, new Endpoint(secret, acceptor));
        int port = server == null ? 0 : server.socket().getLocalPort();
        return new Address(settings.externalHost(), port, id, endpoint);
    }

    public void stopListening(Address address) {
        endpoints.remove(address.endpoint());
    }

    @Override
    public <M> MessageChannel.Server listen(
            Secret secret, MessageCodec<M> codec, MessageChannel.Receiver<M> receiver) {
        return new ChannelServer<>(this, secret, codec, receiver, null);
    }

    @Override
    @SuppressWarnings("unchecked")
    public <M> MessageChannel<M> connect(
            Address to, Secret secret, MessageCodec<M> codec, MessageChannel.Receiver<M> receiver) {
        if (!sharesMemory(to)) {
            return connectOverTrunk(to, secret, codec, receiver);
        }
        LocalChannel<M> channel = new LocalChannel<>(receiver);
        Endpoint endpoint = endpoints.get(to.endpoint());
        if (endpoint == null) {
            receiver.onClosed(channel, null);
        } else {
            ((ChannelServer<M>) endpoint.acceptor()).accept(channel);
        }
        return channel;
    }

    @SuppressWarnings("unchecked")
    private <M> MessageChannel<M> connectOverTrunk(
            Address to, Secret secret, MessageCodec<M> codec, MessageChannel.Receiver<M> receiver) {
        TrunkName name = new TrunkName(to, ByteBuffer.wrap(secret.bytes()));
        Trunk<M> trunk;
        MessageChannel<M> channel;
        synchronized (trunks) {
            trunk = (Trunk<M>) trunks.get(name);
            channel = trunk == null ? null : trunk.open(receiver);
            if (channel != null) {
                return channel;
            }
            trunk = Trunk.outgoing(this, codec, ended -> trunks.remove(name, ended));
            channel = requireNonNull(trunk.open(receiver));
            trunks.put(name, trunk);
        }
        trunk.dial(to, secret);
        return channel;
    }

    /**
     * Opens a proven connection. The future completes on the node's thread.
     *
     * @param from and {@code lane} are passed to the endpoint's acceptor
     */
    public CompletableFuture<Connection> dial(Address to, Secret secret, int from, int lane) {
        // A slow name look-up must not hold up the node's heartbeats.
        InetSocketAddress resolved = new InetSocketAddress(to.host(), to.port());
        CompletableFuture<Connection> dialled = new CompletableFuture<>();
        BiConsumer<Connection, @Nullable Throwable> finish =
                (connection, failure) -> {
                    if (failure != null) {
                        String cause = "cannot reach " + to + " (" + failure + ")";
                        dialled.completeExceptionally(new IOException(cause, failure));
                    } else if (!dialled.complete(connection)) {
                        connection.close();
                    }
                };
        loop.execute(
                () -> {
                    SocketChannel socket = null;
                    try {
                        socket = SocketChannel.open();
                        Connection connection = Connection.over(socket, settings.tls(), true);
                        socket.connect(resolved);
                        begin(Handshake.asClient(connection, to, secret, from, lane), finish);
                    } catch (IOException | RuntimeException e) {
                        IOUtils.closeQuietly(socket);
                        finish.accept(null, e);
                    }
                });
        return dialled;
    }

    private void accept(ServerSocketChannel from, SelectionKey accepting) {
        SocketChannel socket = null;
        try {
            socket = from.accept();
            if (socket == null) {
                return;
            }
            if (unproven.size() >= MAX_UNPROVEN) {
                unproven.iterator()
                        .next()
                        .fail(new IOException("too many connections are waiting"));
            }
            SocketAddress peer = socket.getRemoteAddress();
            Handshake handshake =
                    Handshake.asServer(Connection.over(socket, settings.tls(), false), endpoints);
            unproven.add(handshake);
            begin(
                    handshake,
                    (connection, failure) -> {
                        unproven.remove(handshake);
                        if (failure != null) {
                            LOG.debug("Dropped a connection from {}: {}", peer, failure.toString());
                        }
                    });
        } catch (IOException | RuntimeException e) {
            LOG.warn("Could not accept a connection: {}", e.toString());
            IOUtils.closeQuietly(socket);
            // Out of file descriptors, the port would be ready again at once.
            accepting.interestOps(0);
            loop.schedule(
                    Duration.ofMillis(100), () -> accepting.interestOps(SelectionKey.OP_ACCEPT));
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    private void begin(Handshake handshake, BiConsumer<Connection, @Nullable Throwable> then)
            throws IOException {
        handshake.result().whenComplete(then);
        long millis = settings.timeout().toMillis();
        // Weak, so that a flood of short connections leaves next to nothing in the timer queue.
        WeakReference<Handshake> pending = new WeakReference<>(handshake);
        loop.schedule(
                settings.timeout(),
                () -> {
                    Handshake late = pending.get();
                    if (late != null) {
                        late.fail(new SocketTimeoutException("no answer within " + millis + " ms"));
                    }
                });
        handshake.start(loop);
    }

    /** Counts trunks, on the node's thread, so that closing can wait for their last frames. */
    void countTrunks(int change) {
        openTrunks += change;
        if (closing && openTrunks == 0) {
            loop.stop();
        }
    }

    @Override
    public void close() {
        // Under the lock, so that a restarted task finds the port free again.
        synchronized (SHARED) {
            if (--users > 0) {
                return;
            }
            SHARED.remove(key);
            loop.execute(
                    () -> {
                        closing = true;
                        countTrunks(0);
                    });
            loop.schedule(LINGER, loop::stop);
            loop.awaitStop();
        }
    }
}
