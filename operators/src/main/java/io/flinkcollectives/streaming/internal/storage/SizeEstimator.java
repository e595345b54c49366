package io.flinkcollectives.streaming.internal.storage;

import io.flinkcollectives.spi.Primitives;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/** Estimates the heap that a record takes: exactly where that is cheap, else from samples. */
public final class SizeEstimator<T> {
    private static final long OBJECT_BYTES = 24;
    private static final int MEAN_SAMPLE_GAP = 128;

    /** Larger records are all measured, as a few of them fill a window. */
    private static final int SAMPLE_BELOW_BYTES = 32 << 10;

    private final TypeSerializer<T> serializer;
    private final int fixedLength;

    /** The last class whose size had to be sampled, which need not be looked at again. */
    private @Nullable Class<?> sampledClass;

    private int untilSample;
    private int samples;
    private long estimate;

    public SizeEstimator(TypeSerializer<T> serializer) {
        this.serializer = serializer;
        this.fixedLength = serializer.getLength();
    }

    public long sizeOf(@Nullable T value) {
        if (fixedLength > 0 || value == null) {
            return OBJECT_BYTES + Math.max(0, fixedLength);
        }
        if (value.getClass() != sampledClass) {
            long known = knownSize(value);
            if (known >= 0) {
                return known;
            }
            sampledClass = value instanceof Tuple ? null : value.getClass();
        }
        if (--untilSample < 0) {
            // Objects take about twice their serialized size.
            long sample = OBJECT_BYTES + 2 * serializedLength(value);
            estimate = Math.max(sample, (3 * estimate + sample) / 4);
            int gap =
                    (int)
                            Math.min(
                                    Math.min(++samples, 2 * MEAN_SAMPLE_GAP),
                                    64L * SAMPLE_BELOW_BYTES / estimate);
            untilSample = ThreadLocalRandom.current().nextInt(gap + 1);
        }
        return estimate;
    }

    /** Returns the size of a string, a primitive array or a tuple of those and numbers, or -1. */
    private static long knownSize(@Nullable Object value) {
        if (value instanceof String text) {
            return 2 * OBJECT_BYTES + text.length();
        }
        if (value instanceof Tuple tuple) {
            long total = OBJECT_BYTES;
            for (int i = 0; i < tuple.getArity() && total >= 0; i++) {
                long field = knownSize(tuple.getField(i));
                total = field < 0 ? -1 : total + field;
            }
            return total;
        }
        int primitiveBytes = value == null ? 0 : Primitives.bytes(value.getClass());
        if (value == null || primitiveBytes == 0) {
            return value == null ? 0 : -1;
        }
        return OBJECT_BYTES
                + (value.getClass().isArray() ? (long) Array.getLength(value) * primitiveBytes : 0);
    }

    private long serializedLength(T value) {
        DataOutputSerializer out = new DataOutputSerializer(128);
        try {
            serializer.serialize(value, out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return out.length();
    }
}
