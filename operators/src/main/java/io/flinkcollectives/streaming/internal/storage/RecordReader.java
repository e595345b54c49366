package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;

/** Reads what {@link Nullables} has written, one record whenever it is asked and never ahead. */
public final class RecordReader<T> implements RecordIterator<T> {
    /** Says how many bytes are left, without boxing. */
    private interface Available {
        int get() throws IOException;
    }

    private final TypeSerializer<T> serializer;
    private final DataInputView in;
    private final Available available;
    private long stamp = NO_STAMP;

    public RecordReader(TypeSerializer<T> serializer, DataInputDeserializer in) {
        this(serializer, in, in::available);
    }

    public RecordReader(TypeSerializer<T> serializer, DataInputViewStreamWrapper in) {
        this(serializer, in, in::available);
    }

    private RecordReader(TypeSerializer<T> serializer, DataInputView in, Available available) {
        this.serializer = serializer;
        this.in = in;
        this.available = available;
    }

    @Override
    public boolean hasNext() {
        try {
            return available.get() > 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    @SuppressWarnings("NullAway") // A stream's records may be null, whatever their type says.
    public T next() {
        try {
            int flags = in.readByte();
            stamp = (flags & Nullables.STAMPED) == 0 ? NO_STAMP : in.readLong();
            return (flags & Nullables.PRESENT) == 0 ? null : serializer.deserialize(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public boolean isCopy() {
        return true;
    }

    @Override
    public long stamp() {
        return stamp;
    }
}
