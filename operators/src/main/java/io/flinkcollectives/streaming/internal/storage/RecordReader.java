package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataInputViewStreamWrapper;
import org.jspecify.annotations.Nullable;

/** Reads what {@link Nullables} has written, one record whenever it is asked and never ahead. */
public final class RecordReader<T> implements RecordIterator<T> {

    private final TypeSerializer<T> serializer;
    private final @Nullable FlatTuples tuples;
    private final DataInputView in;
    private long stamp = NO_STAMP;
    private int flags;

    public RecordReader(TypeSerializer<T> serializer, DataInputDeserializer in) {
        this(serializer, (DataInputView) in);
    }

    public RecordReader(TypeSerializer<T> serializer, DataInputViewStreamWrapper in) {
        this(serializer, (DataInputView) in);
    }

    private RecordReader(TypeSerializer<T> serializer, DataInputView in) {
        this.serializer = serializer;
        this.tuples = FlatTuples.isFor(serializer) ? new FlatTuples(serializer) : null;
        this.in = in;
    }

    @Override
    public boolean hasNext() {
        try {
            return (in instanceof DataInputDeserializer array
                            ? array.available()
                            : ((DataInputViewStreamWrapper) in).available())
                    > 0;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    @SuppressWarnings({
        "NullAway",
        "unchecked"
    }) // A stream's records may be null, whatever their type says.
    public T next() {
        try {
            flags = in.readByte();
            stamp = (flags & Nullables.STAMPED) == 0 ? NO_STAMP : in.readLong();
            if ((flags & Nullables.PRESENT) == 0) {
                return null;
            }
            return tuples == null ? serializer.deserialize(in) : (T) tuples.read(in);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Tells whether the record that was returned last ends a round. */
    public boolean isMarker() {
        return (flags & Nullables.MARKER) != 0;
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
