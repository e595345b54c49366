package io.flinkcollectives.internal.element;

import java.nio.ByteBuffer;

final class Ints extends Primitive<int[]> {
    Ints() {
        super(int[].class, Integer.class, 4);
    }

    @Override
    public Object get(int[] array, int index) {
        return array[index];
    }

    @Override
    public void set(int[] array, int index, Object boxed) {
        array[index] = (Integer) boxed;
    }

    @Override
    public long bits(int[] array, int index) {
        return array[index];
    }

    @Override
    public void setBits(int[] array, int index, long bits) {
        array[index] = (int) bits;
    }

    @Override
    public void pack(int[] array, int at, int count, ByteBuffer to) {
        to.asIntBuffer().put(array, at, count);
    }

    @Override
    public void unpack(ByteBuffer from, int[] array, int at, int count) {
        from.asIntBuffer().get(array, at, count);
    }

    @Override
    boolean supports(BuiltIn op) {
        return true;
    }

    @Override
    void combine(BuiltIn op, int[] left, int[] right, int[] out, int from, int to) {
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
    int compare(int[] left, int leftAt, int[] right, int rightAt) {
        return Integer.compare(left[leftAt], right[rightAt]);
    }
}
