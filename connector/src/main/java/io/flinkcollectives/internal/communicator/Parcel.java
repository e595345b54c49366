package io.flinkcollectives.internal.communicator;

import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputView;
import org.jspecify.annotations.Nullable;

/**
 * Values that travel to one slot together. Each has a tag, so that one exchange can serve many
 * rounds. A parcel that was sent is not changed again.
 */
public final class Parcel<T> {
    private Object[] values;
    private int[] tags;
    private int size;

    public Parcel() {
        this(0);
    }

    public Parcel(int capacity) {
        values = new Object[capacity];
        tags = new int[capacity];
    }

    public void add(int tag, @Nullable T value) {
        if (size == values.length) {
            values = Arrays.copyOf(values, Math.max(4, 2 * size));
            tags = Arrays.copyOf(tags, values.length);
        }
        values[size] = value;
        tags[size++] = tag;
    }

    /** Packs the values that are not null, each tagged with its index. */
    static <T> Parcel<T> of(List<? extends @Nullable T> values) {
        Parcel<T> parcel = new Parcel<>();
        for (int i = 0; i < values.size(); i++) {
            if (values.get(i) != null) {
                parcel.add(i, values.get(i));
            }
        }
        return parcel;
    }

    public int size() {
        return size;
    }

    public int tag(int index) {
        return tags[index];
    }

    @SuppressWarnings("unchecked")
    public T value(int index) {
        return (T) values[index];
    }

    Parcel<T> copy(TypeSerializer<T> serializer) {
        Parcel<T> copy = new Parcel<>(size);
        System.arraycopy(tags, 0, copy.tags, 0, size);
        copy.size = size;
        for (int i = 0; i < size; i++) {
            copy.values[i] = values[i] == null ? null : serializer.copy(value(i));
        }
        return copy;
    }

    /** Writes runs of values that share a tag and are all null or all not. */
    void write(ValueCodec<T> codec, DataOutputView out) throws IOException {
        for (int from = 0, to; from < size; from = to) {
            boolean present = values[from] != null;
            to = from + 1;
            while (to < size && tags[to] == tags[from] && (values[to] != null) == present) {
                to++;
            }
            out.writeInt(tags[from]);
            out.writeInt(present ? to - from : from - to);
            for (int i = from; present && i < to; i++) {
                codec.write(value(i), out);
            }
        }
    }

    static <T> Parcel<T> read(ValueCodec<T> codec, DataInputDeserializer in) throws IOException {
        Parcel<T> parcel = new Parcel<>();
        while (in.available() > 0) {
            int tag = in.readInt();
            int run = in.readInt();
            for (int i = 0; i < Math.abs(run); i++) {
                parcel.add(tag, run > 0 ? codec.read(in) : null);
            }
        }
        return parcel;
    }
}
