package io.flinkcollectives.streaming.internal.handover;

import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import java.io.IOException;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** A Rank's end of the hand-over from one Intake. Records wait here until a cue admits them. */
public final class Inlet<T> implements MessageChannel.Receiver<HandOverMessage>, AutoCloseable {
    private final EdgeMessage.Introduction intake;
    private final TypeSerializer<T> serializer;
    private final Consumer<IOException> onLost;
    private final MessageChannel<HandOverMessage> channel;

    /** Ends with an {@link HandOverMessage.End}, however the link ends. */
    private final BlockingQueue<HandOverMessage> arrived = new LinkedBlockingQueue<>();

    private final DataOutputSerializer pieces = new DataOutputSerializer(64);

    private long takenBytes;

    public Inlet(
            Node node,
            EdgeMessage.Introduction intake,
            TypeSerializer<T> serializer,
            boolean folded,
            Consumer<IOException> onLost) {
        this.intake = intake;
        this.serializer = serializer;
        this.onLost = onLost;
        this.channel = node.connect(intake.forRank(), intake.secret(), HandOverMessage.CODEC, this);
        channel.send(new HandOverMessage.Attach(node.sharesMemory(intake.forRank()), folded));
    }

    @Override
    public void onMessage(MessageChannel<HandOverMessage> from, HandOverMessage message) {
        arrived.add(message);
        if (message instanceof HandOverMessage.End) {
            from.send(message);
        }
    }

    @Override
    public void onClosed(MessageChannel<HandOverMessage> from, @Nullable IOException failure) {
        if (failure != null) {
            onLost.accept(
                    new IOException(
                            "the link to Intake "
                                    + intake.origin().index()
                                    + " at "
                                    + intake.forRank()
                                    + " failed: "
                                    + failure.getMessage(),
                            failure));
        }
        arrived.add(new HandOverMessage.End());
    }

    /**
     * Passes on exactly so many records, and tells whether they came. An Intake flushes before it
     * reports a total, so a count always ends where a message does.
     */
    public boolean take(long count, RecordBatch.Sink<T> sink) throws Exception {
        for (long left = count; left > 0; ) {
            HandOverMessage message = arrived.take();
            if (message instanceof HandOverMessage.Objects objects) {
                objects.delivery().drainTo(sink);
                takenBytes += objects.bytes();
                left -= objects.delivery().size();
            } else if (message instanceof HandOverMessage.Bytes bytes) {
                pieces.write(bytes.piece());
                takenBytes += bytes.piece().length;
                left -= bytes.last() ? readPieces(sink) : 0;
            } else {
                return false;
            }
        }
        return true;
    }

    /** Returns how many bytes have been taken since the last call. */
    public long takeByteCount() {
        long count = takenBytes;
        takenBytes = 0;
        return count;
    }

    private int readPieces(RecordBatch.Sink<T> sink) throws Exception {
        DataInputDeserializer in =
                new DataInputDeserializer(pieces.getSharedBuffer(), 0, pieces.length());
        int count = 0;
        for (; in.available() > 0; count++) {
            RecordBatch.read(serializer, in, sink);
        }
        pieces.clear();
        return count;
    }

    @Override
    public void close() {
        channel.close();
    }
}
