package io.flinkcollectives.internal.values;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.internal.element.Chunk;
import io.flinkcollectives.internal.element.Primitive;
import io.flinkcollectives.internal.link.Parcel;
import io.flinkcollectives.spi.TaggedValues;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/** Turns values into the bytes of a link, and back. These bytes are never stored. */
final class ValueCodec<T> {
    private static final int TILE_BYTES = 8192;

    private final TypeSerializer<T> serializer;

    /** Set for primitive arrays, which Flink's serializers would write element by element. */
    private final @Nullable Primitive<T> arrays;

    private final Chunk tile;

    @SuppressWarnings("unchecked")
    ValueCodec(Class<T> type, TypeSerializer<T> serializer) {
        this.serializer = serializer;
        this.arrays =
                type.isArray() && type != byte[].class ? (Primitive<T>) Primitive.find(type) : null;
        this.tile = new Chunk(ByteBuffer.allocate(arrays == null ? 0 : TILE_BYTES));
    }

    /** Appends values to an output, and returns their bytes there. */
    Parcel encode(TaggedValues<T> values, DataOutputSerializer out) {
        int at = out.length();
        try {
            writeAll(values, out);
        } catch (IOException e) {
            throw new CollectiveException("A value could not be serialized: " + e, e);
        }
        return new Parcel(out.getSharedBuffer(), at, out.length() - at);
    }

    TaggedValues<T> decode(Parcel parcel) {
        try {
            return readAll(new DataInputDeserializer(parcel.array(), parcel.at(), parcel.length()));
        } catch (IOException e) {
            throw new CollectiveException("A serialized value could not be read back: " + e, e);
        }
    }

    /**
     * Writes the number of values, if any, and runs that share a tag and are all null or all not.
     */
    private void writeAll(TaggedValues<T> values, DataOutputView out) throws IOException {
        if (values.size() > 0) {
            out.writeInt(values.size());
        }
        for (int from = 0, to; from < values.size(); from = to) {
            boolean present = values.value(from) != null;
            to = from + 1;
            while (to < values.size()
                    && values.tag(to) == values.tag(from)
                    && (values.value(to) != null) == present) {
                to++;
            }
            out.writeInt(values.tag(from));
            out.writeInt(present ? to - from : from - to);
            for (int i = from; present && i < to; i++) {
                write(values.value(i), out);
            }
        }
    }

    private TaggedValues<T> readAll(DataInputDeserializer in) throws IOException {
        int size = in.available() > 0 ? in.readInt() : 0;
        // A damaged count must not exhaust the heap.
        TaggedValues<T> values = new TaggedValues<>(Math.max(0, Math.min(size, in.available())));
        while (in.available() > 0) {
            int tag = in.readInt();
            int run = in.readInt();
            for (int i = 0; i < Math.abs(run); i++) {
                values.add(tag, run > 0 ? read(in) : null);
            }
        }
        return values;
    }

    private void write(T value, DataOutputView out) throws IOException {
        if (arrays == null) {
            serializer.serialize(value, out);
            return;
        }
        int length = arrays.length(value);
        out.writeInt(length);
        for (int at = 0, count; at < length; at += count) {
            count = Math.min(TILE_BYTES / arrays.bytes(), length - at);
            tile.bytes().clear();
            tile.pack(arrays, value, at, count);
            out.write(tile.bytes().array(), 0, count * arrays.bytes());
        }
    }

    private T read(DataInputView in) throws IOException {
        if (arrays == null) {
            return serializer.deserialize(in);
        }
        int length = in.readInt();
        T value = arrays.newArray(length);
        for (int at = 0, count; at < length; at += count) {
            count = Math.min(TILE_BYTES / arrays.bytes(), length - at);
            in.readFully(tile.bytes().clear().array(), 0, count * arrays.bytes());
            tile.unpack(arrays, value, at, count);
        }
        return value;
    }
}
