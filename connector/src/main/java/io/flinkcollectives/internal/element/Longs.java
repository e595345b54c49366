package io.flinkcollectives.internal.element;

import java.nio.ByteBuffer;

final class Longs extends Primitive<long[]> {
    Longs() {
        super(long[].class, Long.class, 8);
    }

    @Override
    public Object get(long[] array, int index) {
        return array[index];
    }

    @Override
    public void set(long[] array, int index, Object boxed) {
        array[index] = (Long) boxed;
    }

    @Override
    public long bits(long[] array, int index) {
        return array[index];
    }

    @Override
    public void setBits(long[] array, int index, long bits) {
        array[index] = bits;
    }

    @Override
    public void pack(long[] array, int at, int count, ByteBuffer to) {
        to.asLongBuffer().put(array, at, count);
    }

    @Override
    public void unpack(ByteBuffer from, long[] array, int at, int count) {
        from.asLongBuffer().get(array, at, count);
    }

    @Override
    boolean supports(BuiltIn op) {
        return true;
    }

    @Override
    void combine(BuiltIn op, long[] left, long[] right, long[] out, int from, int to) {
        switch (op) {
            case SUM -> {
                for (int i = from; i < to; i++) out[i] = left[i] + right[i];
            }
            case PRODUCT -> {
                for (int i = from; i < to; i++) out[i] = left[i] * right[i];
            }
            case MIN -> {
                for (int i = from; i < to; i++) out[i] = Math.min(left[i], right[i]);
            }
            case MAX -> {
                for (int i = from; i < to; i++) out[i] = Math.max(left[i], right[i]);
            }
            case AND -> {
                for (int i = from; i < to; i++) out[i] = left[i] & right[i];
            }
            case OR -> {
                for (int i = from; i < to; i++) out[i] = left[i] | right[i];
            }
            case XOR -> {
                for (int i = from; i < to; i++) out[i] = left[i] ^ right[i];
            }
            default -> throw new AssertionError(op);
        }
    }

    @Override
    int compare(long[] left, int leftAt, long[] right, int rightAt) {
        return Long.compare(left[leftAt], right[rightAt]);
    }
}
