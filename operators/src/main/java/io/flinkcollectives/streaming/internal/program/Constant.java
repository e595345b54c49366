package io.flinkcollectives.streaming.internal.program;

import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;

/** A value that ships with the job. It need not be {@link Serializable}. */
public final class Constant<T> implements Serializable {
    private static final long serialVersionUID = 1L;

    private final byte[] bytes;

    public Constant(T value, TypeInformation<T> type, SerializerConfig serializers) {
        DataOutputSerializer out = new DataOutputSerializer(64);
        try {
            type.createSerializer(serializers).duplicate().serialize(value, out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        bytes = out.getCopyOfBuffer();
    }

    T copy(TypeSerializer<T> serializer) throws IOException {
        return serializer.deserialize(new DataInputDeserializer(bytes));
    }
}
