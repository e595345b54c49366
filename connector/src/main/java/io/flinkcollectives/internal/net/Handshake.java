package io.flinkcollectives.internal.net;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Secret;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.flink.util.function.ThrowingConsumer;
import org.apache.flink.util.function.ThrowingRunnable;
import org.jspecify.annotations.Nullable;

/**
 * Makes both ends of a new connection prove an endpoint's secret, without sending it.
 *
 * <pre>
 * server: challenge (16)
 * client: endpoint (16), from (4), lane (4), own challenge (16), HMAC of all that (32)
 * server: HMAC of the same (32)
 * </pre>
 *
 * <p>All sizes are fixed, so a stranger costs a few bytes until the deadline.
 */
final class Handshake {
    private static final int CHALLENGE_BYTES = 16;
    private static final int CLAIM_BYTES = 24 + CHALLENGE_BYTES;
    private static final int PROOF_BYTES = 32;
    private static final String MAC = "HmacSHA256";
    private static final String CLIENT = "flink-collectives 1 client";
    private static final String SERVER = "flink-collectives 1 server";

    private final Connection connection;
    private final CompletableFuture<Connection> result = new CompletableFuture<>();
    private ByteBuffer out = ByteBuffer.allocate(0);
    private ByteBuffer in = ByteBuffer.allocate(0);
    private ThrowingRunnable<IOException> next = () -> {};
    private @Nullable SelectionKey key;

    private Handshake(Connection connection) {
        this.connection = connection;
    }

    static Handshake asClient(
            Connection connection, Address to, Secret secret, int from, int lane) {
        Handshake handshake = new Handshake(connection);
        byte[] claim =
                ByteBuffer.allocate(CLAIM_BYTES)
                        .putLong(to.endpoint().getMostSignificantBits())
                        .putLong(to.endpoint().getLeastSignificantBits())
                        .putInt(from)
                        .putInt(lane)
                        .put(newChallenge())
                        .array();
        handshake.exchange(
                new byte[0],
                CHALLENGE_BYTES,
                challenge -> {
                    byte[] hello =
                            ByteBuffer.allocate(CLAIM_BYTES + PROOF_BYTES)
                                    .put(claim)
                                    .put(prove(secret, CLIENT, challenge, claim))
                                    .array();
                    handshake.exchange(
                            hello,
                            PROOF_BYTES,
                            proof -> {
                                verify(proof, prove(secret, SERVER, challenge, claim));
                                handshake.succeed();
                            });
                });
        return handshake;
    }

    static Handshake asServer(Connection connection, Map<UUID, DefaultNode.Endpoint> endpoints) {
        Handshake handshake = new Handshake(connection);
        byte[] challenge = newChallenge();
        handshake.exchange(
                challenge,
                CLAIM_BYTES + PROOF_BYTES,
                hello -> {
                    byte[] claim = Arrays.copyOf(hello, CLAIM_BYTES);
                    ByteBuffer fields = ByteBuffer.wrap(claim);
                    DefaultNode.Endpoint endpoint =
                            endpoints.get(new UUID(fields.getLong(), fields.getLong()));
                    if (endpoint == null) {
                        throw new IOException("the peer asked for an endpoint that is not here");
                    }
                    verify(
                            Arrays.copyOfRange(hello, CLAIM_BYTES, hello.length),
                            prove(endpoint.secret(), CLIENT, challenge, claim));
                    handshake.exchange(
                            prove(endpoint.secret(), SERVER, challenge, claim),
                            0,
                            nothing -> {
                                handshake.succeed();
                                endpoint.acceptor()
                                        .accept(connection, fields.getInt(), fields.getInt());
                            });
                });
        return handshake;
    }

    private static byte[] newChallenge() {
        return Arrays.copyOf(Secret.random().bytes(), CHALLENGE_BYTES);
    }

    private static byte[] prove(Secret secret, String role, byte[] challenge, byte[] claim) {
        try {
            Mac mac = Mac.getInstance(MAC);
            mac.init(new SecretKeySpec(secret.bytes(), MAC));
            mac.update(role.getBytes(StandardCharsets.UTF_8));
            mac.update(challenge);
            return mac.doFinal(claim);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JVM has " + MAC, e);
        }
    }

    private static void verify(byte[] proof, byte[] expected) throws IOException {
        if (!MessageDigest.isEqual(proof, expected)) {
            throw new IOException("the peer does not know this attempt's secret");
        }
    }

    private void exchange(byte[] send, int expect, ThrowingConsumer<byte[], IOException> then) {
        out = ByteBuffer.wrap(send);
        in = ByteBuffer.allocate(expect);
        next = () -> then.accept(in.array());
    }

    CompletableFuture<Connection> result() {
        return result;
    }

    void start(EventLoop loop) throws IOException {
        key = loop.register(connection.socket(), 0, this::advance);
        advance();
    }

    private void advance() {
        try {
            while (!result.isDone()) {
                int interest = transfer();
                if (interest != 0) {
                    requireNonNull(key).interestOps(interest);
                    return;
                }
                next.run();
            }
        } catch (IOException | RuntimeException e) {
            fail(e);
        }
    }

    /** Returns what the current exchange waits for, or 0 when it is complete. */
    private int transfer() throws IOException {
        if (!connection.socket().finishConnect()) {
            return SelectionKey.OP_CONNECT;
        }
        if (out.hasRemaining()) {
            connection.write(out);
        }
        if (out.hasRemaining()) {
            return connection.waitsForRoom() ? SelectionKey.OP_WRITE : SelectionKey.OP_READ;
        }
        while (in.hasRemaining() && connection.read(in) > 0) {}
        return !connection.flush()
                ? SelectionKey.OP_WRITE
                : in.hasRemaining() ? SelectionKey.OP_READ : 0;
    }

    private void succeed() {
        requireNonNull(key).interestOps(0);
        result.complete(connection);
    }

    void fail(Exception cause) {
        if (result.completeExceptionally(cause)) {
            connection.close();
        }
    }
}
