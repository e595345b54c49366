package io.flinkcollectives.spi;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.Method;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.BooleanSerializer;
import org.apache.flink.api.common.typeutils.base.CharSerializer;
import org.apache.flink.api.common.typeutils.base.IntSerializer;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.core.memory.DataOutputView;
import org.apache.flink.util.function.BiConsumerWithException;
import org.apache.flink.util.function.FunctionWithException;
import org.apache.flink.util.function.SupplierWithException;

/**
 * Writes a record, or the records of a sealed interface, by their components. Both ends run the
 * same jar, so this format is never stored and has no version.
 *
 * @param <M> the record or sealed interface
 */
public final class MessageCodec<M> {
    /** How one type is written and read. */
    private record Format<T>(
            BiConsumerWithException<T, DataOutputView, IOException> writer,
            FunctionWithException<DataInputDeserializer, T, IOException> reader) {
        Format(TypeSerializer<T> serializer) {
            this(serializer::serialize, serializer::deserialize);
        }

        @SuppressWarnings("unchecked")
        void write(Object value, DataOutputView out) throws IOException {
            writer.accept((T) value, out);
        }

        T read(DataInputDeserializer in) throws IOException {
            return reader.apply(in);
        }
    }

    private final Class<M> type;
    private final Format<?> format;

    public MessageCodec(Class<M> type) {
        this.type = type;
        this.format = formatOf(type);
    }

    public void write(M message, DataOutputView out) throws IOException {
        format.write(message, out);
    }

    public byte[] encode(M message) throws IOException {
        DataOutputSerializer out = new DataOutputSerializer(64);
        write(message, out);
        return out.getCopyOfBuffer();
    }

    /** Reads a message. Bytes that are none give an IOException, at a cost bound by their size. */
    public M decode(byte[] bytes) throws IOException {
        return decode(bytes, 0);
    }

    /** Reads the message that fills the array from this index on. */
    public M decode(byte[] bytes, int from) throws IOException {
        DataInputDeserializer in = new DataInputDeserializer(bytes, from, bytes.length - from);
        M message = type.cast(format.read(in));
        if (in.available() > 0) {
            throw new IOException("a frame has " + in.available() + " bytes too many");
        }
        return message;
    }

    private static Format<?> formatOf(Type type) {
        if (type instanceof ParameterizedType list) {
            Format<?> element = formatOf(list.getActualTypeArguments()[0]);
            return new Format<List<?>>(
                    (values, out) -> {
                        out.writeInt(values.size());
                        for (Object value : values) {
                            element.write(value, out);
                        }
                    },
                    in -> {
                        List<Object> values = new ArrayList<>();
                        for (int left = count(in); left > 0; left--) {
                            values.add(element.read(in));
                        }
                        return values;
                    });
        }
        Class<?> c = (Class<?>) type;
        if (c == int.class || c == Integer.class) {
            return new Format<>(IntSerializer.INSTANCE);
        } else if (c == long.class) {
            return new Format<>(LongSerializer.INSTANCE);
        } else if (c == char.class) {
            return new Format<>(CharSerializer.INSTANCE);
        } else if (c == boolean.class) {
            return new Format<>(BooleanSerializer.INSTANCE);
        } else if (c == byte[].class) {
            return new Format<byte[]>(MessageCodec::writeBytes, MessageCodec::readBytes);
        } else if (c == String.class) {
            return new Format<String>(
                    (value, out) -> writeBytes(value.getBytes(UTF_8), out),
                    in -> new String(readBytes(in), UTF_8));
        } else if (c == UUID.class) {
            return new Format<UUID>(
                    (value, out) -> {
                        out.writeLong(value.getMostSignificantBits());
                        out.writeLong(value.getLeastSignificantBits());
                    },
                    in -> new UUID(in.readLong(), in.readLong()));
        } else if (c.isEnum()) {
            List<?> constants = List.of(c.getEnumConstants());
            return new Format<Object>(
                    (value, out) -> out.writeByte(constants.indexOf(value)),
                    in -> pick(constants, in));
        }
        return c.isSealed() ? sealedFormat(c) : recordFormat(c);
    }

    private static List<Format<?>> formatsOf(Stream<? extends Type> types) {
        return types.<Format<?>>map(MessageCodec::formatOf).toList();
    }

    private static Format<?> sealedFormat(Class<?> type) {
        List<Class<?>> cases =
                Arrays.stream(type.getPermittedSubclasses())
                        .sorted(Comparator.comparing(Class::getName))
                        .toList();
        List<Format<?>> formats = formatsOf(cases.stream());
        return new Format<Object>(
                (value, out) -> {
                    int index = cases.indexOf(value.getClass());
                    out.writeByte(index);
                    formats.get(index).write(value, out);
                },
                in -> pick(formats, in).read(in));
    }

    private static Format<?> recordFormat(Class<?> type) {
        if (!type.isRecord()) {
            String refusal = type.getSimpleName() + " travels only by reference";
            return new Format<Object>(
                    (value, out) -> {
                        throw new IOException(refusal);
                    },
                    in -> {
                        throw new IOException(refusal);
                    });
        }
        RecordComponent[] components = type.getRecordComponents();
        List<Format<?>> formats =
                formatsOf(Arrays.stream(components).map(RecordComponent::getGenericType));
        Constructor<?> constructor =
                Arrays.stream(type.getConstructors())
                        .filter(candidate -> candidate.getParameterCount() == components.length)
                        .findFirst()
                        .orElseThrow();
        return new Format<Object>(
                (value, out) -> {
                    for (int i = 0; i < components.length; i++) {
                        Method accessor = components[i].getAccessor();
                        formats.get(i).write(reflect(() -> accessor.invoke(value)), out);
                    }
                },
                in -> {
                    Object[] arguments = new Object[components.length];
                    for (int i = 0; i < components.length; i++) {
                        arguments[i] = formats.get(i).read(in);
                    }
                    return reflect(() -> constructor.newInstance(arguments));
                });
    }

    private static Object reflect(SupplierWithException<Object, ReflectiveOperationException> call)
            throws IOException {
        try {
            return call.get();
        } catch (ReflectiveOperationException e) {
            throw new IOException(e);
        }
    }

    private static void writeBytes(byte[] bytes, DataOutputView out) throws IOException {
        out.writeInt(bytes.length);
        out.write(bytes);
    }

    private static byte[] readBytes(DataInputDeserializer in) throws IOException {
        byte[] bytes = new byte[count(in)];
        in.readFully(bytes);
        return bytes;
    }

    private static int count(DataInputDeserializer in) throws IOException {
        int count = in.readInt();
        if (count < 0 || count > in.available()) {
            throw new IOException(
                    "a frame claims " + count + " elements in " + in.available() + " bytes");
        }
        return count;
    }

    private static <T> T pick(List<T> choices, DataInputDeserializer in) throws IOException {
        int index = in.readUnsignedByte();
        if (index >= choices.size()) {
            throw new IOException("a frame has the unknown tag " + index);
        }
        return choices.get(index);
    }
}
