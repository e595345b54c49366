package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.net.Connection;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.Selector;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.apache.flink.util.ExceptionUtils;
import org.jspecify.annotations.Nullable;

/** A link over a socket, which moves nothing until the connection is there. */
final class TcpLink extends DataLink {
    private final CompletableFuture<Connection> pending;
    private final boolean dials;
    private @Nullable Connection connection;

    TcpLink(CompletableFuture<Connection> pending, boolean dials) {
        this.pending = pending;
        this.dials = dials;
    }

    private @Nullable Connection connection() throws IOException {
        if (connection == null && pending.isDone()) {
            try {
                connection = pending.join();
            } catch (CompletionException e) {
                Throwable cause = ExceptionUtils.stripCompletionException(e);
                throw new IOException(cause.getMessage(), cause);
            }
        }
        return connection;
    }

    @Override
    int put(ByteBuffer from) throws IOException {
        Connection open = connection();
        return open == null ? 0 : open.write(from);
    }

    @Override
    int take(ByteBuffer into) throws IOException {
        Connection open = connection();
        return open == null ? 0 : open.read(into);
    }

    @Override
    boolean flush() throws IOException {
        return connection == null || connection.flush();
    }

    @Override
    boolean isDialling() {
        return dials && connection == null;
    }

    @Override
    void watch(Selector selector, int operations) throws IOException {
        super.watch(selector, operations);
        if (connection != null) {
            connection.socket().register(selector, operations);
        }
    }
}
