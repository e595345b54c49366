package io.flinkcollectives.internal.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.control.Control;
import io.flinkcollectives.internal.link.Header;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Kind;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.util.function.ThrowingRunnable;
import org.junit.jupiter.api.Test;

/** The decoders get damaged input, and may only decode it or refuse it. */
class FuzzTest {
    private static final int TRIES = 20_000;
    private static final Address ADDRESS = new Address("höst", 7, new UUID(1, 2), new UUID(3, 4));
    private static final CallId CALL =
            new CallId(5, 6, 7, new Signature(Kind.REDUCE, 'D', -1, 2, 9, 0));
    private static final List<Control> MESSAGES =
            List.of(
                    new Control.Join(1, 2, 3, ADDRESS),
                    new Control.Roster(1, 2, List.of(ADDRESS, ADDRESS), List.of(0, 1, 0)),
                    new Control.Verdict(-1, ""),
                    new Control.Stalled(),
                    new Control.Unmatched(),
                    new Control.Poll(List.of(new Control.LinkName(1, 2))),
                    new Control.Message(new byte[] {1, -2}),
                    new Control.Status(
                            true,
                            List.of(new Control.Stall(CALL, 1, 2, List.of(3, 4))),
                            List.of(CALL),
                            List.of(new Control.Traffic(1, 2, 3, 4, true))));

    private final Random random = new Random(1);

    private byte[] damage(byte[] valid) {
        byte[] bytes =
                Arrays.copyOf(
                        valid,
                        random.nextInt(4) == 0
                                ? random.nextInt(1, valid.length + 8)
                                : valid.length);
        byte[] telling = {0, -1, 127, -128, (byte) random.nextInt()};
        for (int i = random.nextInt(1, 4); i > 0; i--) {
            bytes[random.nextInt(bytes.length)] = telling[random.nextInt(telling.length)];
        }
        return bytes;
    }

    private static void assertDecodesOrRefuses(ThrowingRunnable<IOException> decode, byte[] bytes) {
        assertThat(catchThrowable(decode::run))
                .as(() -> HexFormat.of().formatHex(bytes))
                .matches(
                        thrown ->
                                thrown == null
                                        || thrown instanceof IOException
                                        || thrown instanceof CollectiveException);
    }

    private static byte[] frames() throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(64);
        for (Control message : MESSAGES) {
            byte[] body = Control.CODEC.encode(message);
            out.writeInt(FrameDecoder.HEARTBEAT);
            out.writeInt(body.length);
            out.write(body);
        }
        out.writeInt(FrameDecoder.GOODBYE);
        return out.getCopyOfBuffer();
    }

    /** Feeds the bytes in random pieces, and tells whether they ended with a goodbye. */
    private boolean feed(byte[] bytes, List<Control> decoded) throws IOException {
        FrameDecoder decoder = new FrameDecoder();
        for (int at = 0, count; at < bytes.length; at += count) {
            count = Math.min(bytes.length - at, random.nextInt(40));
            if (decoder.feed(
                    ByteBuffer.wrap(bytes, at, count).slice(),
                    frame -> decoded.add(Control.CODEC.decode(frame)))) {
                return true;
            }
        }
        return false;
    }

    @Test
    void everyMessageSurvivesAnyCutOfTheStream() throws IOException {
        assertThat(MESSAGES).hasSameSizeAs(Control.class.getPermittedSubclasses());
        for (int i = 0; i < 200; i++) {
            List<Control> decoded = new ArrayList<>();
            assertThat(feed(frames(), decoded)).isTrue();
            assertThat(decoded).usingRecursiveComparison().isEqualTo(MESSAGES);
        }
    }

    @Test
    void anOversizedFrameIsRefusedByItsLengthAlone() {
        assertThatThrownBy(
                        () ->
                                feed(
                                        ByteBuffer.allocate(4)
                                                .putInt(FrameDecoder.MAX_BYTES + 1)
                                                .array(),
                                        List.of()))
                .isInstanceOf(IOException.class)
                .hasMessageContaining("limit");
    }

    @Test
    void damagedStreams() throws IOException {
        byte[] valid = frames();
        for (int i = 0; i < TRIES; i++) {
            byte[] bytes = damage(valid);
            assertDecodesOrRefuses(() -> feed(bytes, new ArrayList<>()), bytes);
        }
    }

    @Test
    void damagedRecords() throws IOException {
        for (int i = 0; i < TRIES; i++) {
            byte[] bytes = damage(Control.CODEC.encode(MESSAGES.get(i % MESSAGES.size())));
            assertDecodesOrRefuses(
                    () -> assertThat(Control.CODEC.decode(bytes).toString()).isNotEmpty(), bytes);
        }
    }

    @Test
    void aDamagedHeaderIsNeverTakenForTheRightOne() {
        ByteBuffer valid = ByteBuffer.allocate(Header.BYTES);
        Header.write(valid, CALL, 9, 0);
        for (int i = 0; i < TRIES; i++) {
            byte[] bytes = Arrays.copyOf(damage(valid.array()), Header.BYTES);
            assertDecodesOrRefuses(
                    () -> {
                        Header.expect(ByteBuffer.wrap(bytes), CALL, 9, 0, 0, 1);
                        assertThat(bytes).isEqualTo(valid.array());
                    },
                    bytes);
        }
    }
}
