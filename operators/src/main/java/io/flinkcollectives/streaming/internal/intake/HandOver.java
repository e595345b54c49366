package io.flinkcollectives.streaming.internal.intake;

import io.flinkcollectives.internal.net.Wire;
import io.flinkcollectives.streaming.internal.protocol.Delivery;
import io.flinkcollectives.streaming.internal.protocol.Talk;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.UnaryOperator;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** Passes an Intake's records to its Rank: by reference within a JVM, else serialized. */
final class HandOver<T> {
    private static final int PIECE_BYTES = 256 << 10;

    private final Wire<Talk> rank;
    private final TypeSerializer<T> serializer;
    private final boolean byReference;
    private final UnaryOperator<T> own;
    private final DataOutputSerializer bytes = new DataOutputSerializer(64);
    private Delivery delivery = new Delivery(1);

    /** Makes a hand-over that calls {@code own} for a record that it passes by reference. */
    HandOver(
            Wire<Talk> rank,
            TypeSerializer<T> serializer,
            boolean byReference,
            UnaryOperator<T> own) {
        this.rank = rank;
        this.serializer = serializer;
        this.byReference = byReference;
        this.own = own;
    }

    void add(T value, long stamp, boolean marker) throws IOException {
        if (byReference) {
            delivery.add(own.apply(value), stamp, marker);
        } else {
            Delivery.write(value, stamp, marker, serializer, bytes);
            if (bytes.length() >= PIECE_BYTES) {
                flush();
            }
        }
    }

    void flush() {
        if (delivery.size() > 0) {
            Delivery full = delivery;
            delivery = new Delivery(full.size());
            rank.send(new Talk.Objects(full));
        }
        for (int from = 0, to; from < bytes.length(); from = to) {
            to = from + Math.min(PIECE_BYTES, bytes.length() - from);
            rank.send(
                    new Talk.Bytes(
                            Arrays.copyOfRange(bytes.getSharedBuffer(), from, to),
                            to == bytes.length()));
        }
        bytes.clear();
    }

    void end() {
        rank.send(new Talk.End());
    }
}
