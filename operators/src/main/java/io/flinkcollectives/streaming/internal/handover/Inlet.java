package io.flinkcollectives.streaming.internal.handover;

import io.flinkcollectives.spi.MessageChannel;
import io.flinkcollectives.spi.Node;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.storage.PieceInput;
import io.flinkcollectives.streaming.internal.storage.RecordReader;
import io.flinkcollectives.streaming.internal.storage.SerializedRecords;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.jspecify.annotations.Nullable;

/** A Rank's end of the hand-over from one Intake. Records wait here until a cue admits them. */
public final class Inlet<T> implements MessageChannel.Receiver<HandOverMessage>, AutoCloseable {
    /** The Intake is told what has been taken whenever that has grown by so much. */
    public static final long UNTOLD_BYTES = 4 << 20;

    private final EdgeMessage.Introduction intake;
    private final TypeSerializer<T> serializer;
    private final Consumer<IOException> onLost;
    private final MessageChannel<HandOverMessage> channel;

    /** Ends with an {@link HandOverMessage.End}, however the link ends. */
    private final BlockingQueue<HandOverMessage> arrived = new LinkedBlockingQueue<>();

    private long takenBytes;
    private long countedBytes;
    private long toldBytes;
    private long passed = Long.MIN_VALUE;

    public Inlet(
            Node node,
            EdgeMessage.Introduction intake,
            TypeSerializer<T> serializer,
            HandOverMessage.Form form,
            Consumer<IOException> onLost) {
        this.intake = intake;
        this.serializer = serializer;
        this.onLost = onLost;
        this.channel = node.connect(intake.forRank(), intake.secret(), HandOverMessage.CODEC, this);
        channel.send(new HandOverMessage.Attach(node.sharesMemory(intake.forRank()), form));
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
    public boolean take(long count, RecordBatch.RecordSink<T> sink) throws Exception {
        sink.follow(passed);
        for (long left = count; left > 0; ) {
            HandOverMessage message = arrived.take();
            if (message instanceof HandOverMessage.Objects objects) {
                long mean = (objects.bytes() - 1) / objects.delivery().size() + 1;
                sink.addAll(objects.delivery(), objects.largestBytes() <= 2 * mean ? mean : 0);
                takenBytes += objects.bytes();
                left -= objects.delivery().size();
            } else if (message instanceof HandOverMessage.Packed packed) {
                SerializedRecords records =
                        new SerializedRecords(
                                packed.bytes(),
                                packed.count(),
                                packed.earliestStamp(),
                                packed.latestStamp());
                if (records.fillAPage()) {
                    sink.addSerialized(records);
                    takenBytes += packed.bytes().length;
                } else {
                    read(new HandOverMessage.Bytes(packed.bytes(), true), sink);
                }
                left -= packed.count();
            } else if (message instanceof HandOverMessage.Bytes bytes) {
                left -= read(bytes, sink);
            } else if (message instanceof HandOverMessage.Passed watermark) {
                passed = watermark.watermark();
                sink.follow(passed);
            } else {
                return false;
            }
        }
        if (takenBytes - toldBytes >= UNTOLD_BYTES) {
            toldBytes = takenBytes;
            channel.send(new HandOverMessage.Taken(takenBytes));
        }
        return true;
    }

    /** Returns how many bytes have been taken since the last call. */
    public long takeByteCount() {
        long count = takenBytes - countedBytes;
        countedBytes = takenBytes;
        return count;
    }

    /** Returns how many records it has read, which is none if the link ends within them. */
    private int read(HandOverMessage.Bytes first, RecordBatch.RecordSink<T> sink) throws Exception {
        takenBytes += first.piece().length;
        if (first.last()) {
            return drain(
                    new RecordReader<>(serializer, new DataInputDeserializer(first.piece())), sink);
        }
        Queue<byte[]> pieces = new ArrayDeque<>(List.of(first.piece()));
        for (boolean last = false; !last; ) {
            if (!(arrived.take() instanceof HandOverMessage.Bytes next)) {
                arrived.add(new HandOverMessage.End());
                return 0;
            }
            pieces.add(next.piece());
            takenBytes += next.piece().length;
            last = next.last();
        }
        DataInputViewStreamWrapper in =
                new DataInputViewStreamWrapper(new PieceInput(pieces::poll));
        return drain(new RecordReader<>(serializer, in), sink);
    }

    private int drain(RecordReader<T> records, RecordBatch.RecordSink<T> sink) throws Exception {
        int count = 0;
        for (; records.hasNext(); count++) {
            sink.add(records.next(), records.stamp(), records.isMarker());
        }
        return count;
    }

    @Override
    public void close() {
        channel.close();
        arrived.clear();
    }
}
