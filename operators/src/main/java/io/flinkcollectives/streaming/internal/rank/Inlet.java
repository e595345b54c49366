package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.internal.net.Node;
import io.flinkcollectives.internal.net.Wire;
import io.flinkcollectives.streaming.internal.protocol.Delivery;
import io.flinkcollectives.streaming.internal.protocol.Note;
import io.flinkcollectives.streaming.internal.protocol.Talk;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** A Rank's end of the hand-over from one Intake. Records wait here until a cue admits them. */
final class Inlet<T> implements Wire.Receiver<Talk>, AutoCloseable {
    private final Note.Introduction intake;
    private final TypeSerializer<T> serializer;
    private final Consumer<IOException> onLost;
    private final Wire<Talk> wire;

    /** Ends with an {@link Talk.End}, however the link ends. */
    private final BlockingQueue<Talk> arrived = new LinkedBlockingQueue<>();

    private final DataOutputSerializer pieces = new DataOutputSerializer(64);

    Inlet(
            Node node,
            Note.Introduction intake,
            TypeSerializer<T> serializer,
            boolean folded,
            Consumer<IOException> onLost) {
        this.intake = intake;
        this.serializer = serializer;
        this.onLost = onLost;
        this.wire = Wire.connect(node, intake.address(), intake.secret(), Talk.CODEC, this);
        wire.send(new Talk.Attach(node.sharesMemory(intake.address()), folded));
    }

    @Override
    public void onMessage(Wire<Talk> from, Talk message) {
        arrived.add(message);
        if (message instanceof Talk.End) {
            from.send(message);
        }
    }

    @Override
    public void onClosed(Wire<Talk> from, @Nullable IOException failure) {
        if (failure != null) {
            onLost.accept(
                    new IOException(
                            "the link to Intake "
                                    + intake.origin().index()
                                    + " at "
                                    + intake.address()
                                    + " failed: "
                                    + failure.getMessage(),
                            failure));
        }
        arrived.add(new Talk.End());
    }

    /**
     * Passes on exactly so many records, and tells whether they came. An Intake flushes before it
     * reports a total, so a count always ends where a message does.
     */
    boolean take(long count, Delivery.Sink<T> sink) throws Exception {
        for (long left = count; left > 0; ) {
            Talk message = arrived.take();
            if (message instanceof Talk.Objects objects) {
                objects.delivery().drainTo(sink);
                left -= objects.delivery().size();
            } else if (message instanceof Talk.Bytes bytes) {
                pieces.write(bytes.piece());
                left -= bytes.last() ? readPieces(sink) : 0;
            } else {
                return false;
            }
        }
        return true;
    }

    private int readPieces(Delivery.Sink<T> sink) throws Exception {
        DataInputDeserializer in =
                new DataInputDeserializer(pieces.getSharedBuffer(), 0, pieces.length());
        int count = 0;
        for (; in.available() > 0; count++) {
            Delivery.read(serializer, in, sink);
        }
        pieces.clear();
        return count;
    }

    @Override
    public void close() {
        wire.close();
    }
}
