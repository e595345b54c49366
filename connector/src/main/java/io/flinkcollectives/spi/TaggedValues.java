package io.flinkcollectives.spi;

import java.util.Arrays;
import java.util.List;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Values that travel to one slot together. Each has a tag, so that one exchange can serve many
 * rounds. They are not changed again once they are sent.
 */
public final class TaggedValues<T> {
    private Object[] values;
    private int[] tags;
    private int size;

    public TaggedValues() {
        this(0);
    }

    public TaggedValues(int capacity) {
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
    public static <T> TaggedValues<T> of(List<? extends @Nullable T> values) {
        TaggedValues<T> parcel = new TaggedValues<>();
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

    public TaggedValues<T> copy(TypeSerializer<T> serializer) {
        TaggedValues<T> copy = new TaggedValues<>(size);
        System.arraycopy(tags, 0, copy.tags, 0, size);
        copy.size = size;
        for (int i = 0; i < size; i++) {
            copy.values[i] = values[i] == null ? null : serializer.copy(value(i));
        }
        return copy;
    }
}
