package io.flinkcollectives.internal.element;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ShortBuffer;

final class ShortType extends Primitive<short[]> {
    ShortType() {
        super(short[].class, Short.class, 2);
    }

    @Override
    public Object get(short[] array, int index) {
        return array[index];
    }

    @Override
    public void set(short[] array, int index, Object boxed) {
        array[index] = (Short) boxed;
    }

    @Override
    public long bits(short[] array, int index) {
        return array[index];
    }

    @Override
    public void setBits(short[] array, int index, long bits) {
        array[index] = (short) bits;
    }

    @Override
    Buffer view(ByteBuffer bytes) {
        return bytes.asShortBuffer();
    }

    @Override
    void pack(short[] array, int at, int count, Buffer view, int index) {
        ((ShortBuffer) view).put(index, array, at, count);
    }

    @Override
    void unpack(Buffer view, int index, short[] array, int at, int count) {
        ((ShortBuffer) view).get(index, array, at, count);
    }

    @Override
    boolean supports(BuiltIn op) {
        return true;
    }

    @Override
    void combine(BuiltIn op, short[] left, short[] right, short[] out, int from, int to) {
        switch (op) {
            case SUM -> sum(left, right, out, from, to);
            case PRODUCT -> product(left, right, out, from, to);
            case MIN -> min(left, right, out, from, to);
            case MAX -> max(left, right, out, from, to);
            case AND -> and(left, right, out, from, to);
            case OR -> or(left, right, out, from, to);
            case XOR -> xor(left, right, out, from, to);
            default -> throw new AssertionError(op);
        }
    }

    private static void sum(short[] left, short[] right, short[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (short) (left[i] + right[i]);
    }

    private static void product(short[] left, short[] right, short[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (short) (left[i] * right[i]);
    }

    private static void min(short[] left, short[] right, short[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (short) Math.min(left[i], right[i]);
    }

    private static void max(short[] left, short[] right, short[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (short) Math.max(left[i], right[i]);
    }

    private static void and(short[] left, short[] right, short[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (short) (left[i] & right[i]);
    }

    private static void or(short[] left, short[] right, short[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (short) (left[i] | right[i]);
    }

    private static void xor(short[] left, short[] right, short[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (short) (left[i] ^ right[i]);
    }

    @Override
    int compare(short[] left, int leftAt, short[] right, int rightAt) {
        return Short.compare(left[leftAt], right[rightAt]);
    }
}
