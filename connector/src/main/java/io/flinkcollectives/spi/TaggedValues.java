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
        TaggedValues<T> copy = withoutValues();
        copyTo(copy, 0, size, serializer);
        return copy;
    }

    /** Returns these tags with null for each, for {@link #copyTo} to fill. */
    public TaggedValues<T> withoutValues() {
        TaggedValues<T> blank = new TaggedValues<>(size);
        System.arraycopy(tags, 0, blank.tags, 0, size);
        blank.size = size;
        return blank;
    }

    public void copyTo(TaggedValues<T> blank, int from, int to, TypeSerializer<T> serializer) {
        for (int i = from; i < to; i++) {
            blank.values[i] = values[i] == null ? null : serializer.copy(value(i));
        }
    }
}
