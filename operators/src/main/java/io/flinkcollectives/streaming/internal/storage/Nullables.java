package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/** Serializes a value behind a byte that says whether it is there. Checkpoints use this format. */
public final class Nullables {
    private Nullables() {}

    public static <T> void write(
            @Nullable T value, TypeSerializer<T> serializer, DataOutputView out)
            throws IOException {
        out.writeBoolean(value != null);
        if (value != null) {
            serializer.serialize(value, out);
        }
    }

    @SuppressWarnings("NullAway") // A stream's records may be null, whatever their type says.
    public static <T> T read(TypeSerializer<T> serializer, DataInputView in) throws IOException {
        return in.readBoolean() ? serializer.deserialize(in) : null;
    }

    /** Reads all the values of a block. */
    public static <T> List<T> readAll(TypeSerializer<T> serializer, byte[] block) {
        DataInputDeserializer in = new DataInputDeserializer(block);
        List<T> values = new ArrayList<>();
        try {
            while (in.available() > 0) {
                values.add(read(serializer, in));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return values;
    }
}
