package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/**
 * Serializes a value behind a byte that says whether it is there, and whether a timestamp comes
 * first. Checkpoints use this format.
 */
public final class Nullables {
    static final int PRESENT = 1;
    static final int STAMPED = 2;

    /** Only in a hand-over, never in a checkpoint. */
    static final int MARKER = 4;

    private Nullables() {}

    /** Writes a record for a {@link RecordReader}. */
    public static <T> void write(
            @Nullable T value, long stamp, TypeSerializer<T> serializer, DataOutputView out)
            throws IOException {
        write(value, stamp, false, serializer, out);
    }

    public static <T> void write(
            @Nullable T value,
            long stamp,
            boolean marker,
            TypeSerializer<T> serializer,
            DataOutputView out)
            throws IOException {
        boolean stamped = stamp != RecordIterator.NO_STAMP;
        out.writeByte(
                (value == null ? 0 : PRESENT) | (stamped ? STAMPED : 0) | (marker ? MARKER : 0));
        if (stamped) {
            out.writeLong(stamp);
        }
        if (value != null) {
            serializer.serialize(value, out);
        }
    }

    static <T> void writeAll(Records<T> records, TypeSerializer<T> serializer, DataOutputView out)
            throws IOException {
        for (RecordIterator<T> rest = records.iterator(); rest.hasNext(); ) {
            write(rest.next(), rest.stamp(), serializer, out);
        }
    }

    public static <T> void write(
            @Nullable T value, TypeSerializer<T> serializer, DataOutputView out)
            throws IOException {
        write(value, RecordIterator.NO_STAMP, serializer, out);
    }

    @SuppressWarnings("NullAway") // A stream's records may be null, whatever their type says.
    public static <T> T read(TypeSerializer<T> serializer, DataInputView in) throws IOException {
        return in.readBoolean() ? serializer.deserialize(in) : null;
    }
}
