package io.flinkcollectives.internal.net;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.util.function.ThrowingConsumer;

/**
 * Cuts a channel's bytes into frames. Each starts with a big-endian int: the length of its body,
 * {@link #HEARTBEAT} or {@link #GOODBYE}. Without a goodbye, the end of the stream is a failure.
 */
public final class FrameDecoder {
    public static final int HEARTBEAT = 0;
    public static final int GOODBYE = -1;
    public static final int MAX_BYTES = 16 << 20;

    private final ByteBuffer head = ByteBuffer.allocate(Integer.BYTES);
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private int missing;

    /**
     * Takes all of a heap buffer's bytes, and tells whether the peer said goodbye. Memory grows
     * with the bytes that came, not with the length that a frame claims.
     */
    public boolean feed(ByteBuffer bytes, ThrowingConsumer<byte[], IOException> frames)
            throws IOException {
        while (bytes.hasRemaining()) {
            if (missing > 0) {
                int count = Math.min(missing, bytes.remaining());
                body.write(bytes.array(), bytes.arrayOffset() + bytes.position(), count);
                bytes.position(bytes.position() + count);
                missing -= count;
                if (missing == 0) {
                    byte[] frame = body.toByteArray();
                    body.reset();
                    frames.accept(frame);
                }
            } else if (!head.put(bytes.get()).hasRemaining()) {
                int length = head.getInt(0);
                head.clear();
                if (length == GOODBYE) {
                    return true;
                }
                if (length < 0 || length > MAX_BYTES) {
                    throw new IOException(
                            "a frame claims " + length + " bytes, and the limit is " + MAX_BYTES);
                }
                missing = length;
            }
        }
        return false;
    }
}
