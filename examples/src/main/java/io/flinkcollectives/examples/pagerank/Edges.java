package io.flinkcollectives.examples.pagerank;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Some edges as one record of bytes, which Flink copies, spills and checkpoints at once. It holds
 * the size of an id, and then the ends of each edge in turn: its source, and its target.
 */
public final class Edges {
    private Edges() {}

    /** Takes ids a batch at a time. The array is used again. */
    interface IdConsumer {
        void accept(long[] ids, int count);
    }

    public static byte[] pack(long[] ends, int count) {
        long bits = 0;
        for (int i = 0; i < count; i++) {
            bits |= ends[i];
        }
        int size = bits <= Integer.MAX_VALUE ? Integer.BYTES : Long.BYTES;
        byte[] record = new byte[Integer.BYTES + count * size];
        ByteBuffer bytes = view(record).putInt(size);
        if (size == Long.BYTES) {
            bytes.asLongBuffer().put(ends, 0, count);
        } else {
            for (int i = 0; i < count; i++) {
                bytes.putInt(Integer.BYTES * (i + 1), (int) ends[i]);
            }
        }
        return record;
    }

    /** Hands out the ends of each record's edges. */
    static void unpack(Iterable<byte[]> records, IdConsumer out) {
        long[] ends = new long[0];
        for (byte[] record : records) {
            ByteBuffer bytes = view(record);
            int size = bytes.getInt();
            int count = bytes.remaining() / size;
            if (ends.length < count) {
                ends = new long[2 * count];
            }
            if (size == Long.BYTES) {
                bytes.asLongBuffer().get(ends, 0, count);
            } else {
                widen(bytes, ends, count);
            }
            out.accept(ends, count);
        }
    }

    private static void widen(ByteBuffer bytes, long[] ends, int count) {
        for (int i = 0; i < count; i++) {
            ends[i] = bytes.getInt(Integer.BYTES * (i + 1));
        }
    }

    private static ByteBuffer view(byte[] record) {
        return ByteBuffer.wrap(record).order(ByteOrder.LITTLE_ENDIAN);
    }
}
