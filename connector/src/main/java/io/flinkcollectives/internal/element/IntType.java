package io.flinkcollectives.internal.element;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;

final class IntType extends Primitive<int[]> {
    IntType() {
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
    Buffer view(ByteBuffer bytes) {
        return bytes.asIntBuffer();
    }

    @Override
    void pack(int[] array, int at, int count, Buffer view, int index) {
        ((IntBuffer) view).put(index, array, at, count);
    }

    @Override
    void unpack(Buffer view, int index, int[] array, int at, int count) {
        ((IntBuffer) view).get(index, array, at, count);
    }

    @Override
    boolean supports(BuiltIn op) {
        return true;
    }

    @Override
    void combine(BuiltIn op, int[] left, int[] right, int[] out, int from, int to) {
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

    private static void sum(int[] left, int[] right, int[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] + right[i];
    }

    private static void product(int[] left, int[] right, int[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] * right[i];
    }

    private static void min(int[] left, int[] right, int[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = right[i] ^ differenceIfLess(left[i], right[i]);
    }

    private static void max(int[] left, int[] right, int[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] ^ differenceIfLess(left[i], right[i]);
    }

    private static void and(int[] left, int[] right, int[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] & right[i];
    }

    private static void or(int[] left, int[] right, int[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] | right[i];
    }

    private static void xor(int[] left, int[] right, int[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] ^ right[i];
    }

    /** Returns a XOR b if a is less, else 0. Java 17 does not vectorise Math.min on ints. */
    private static int differenceIfLess(int a, int b) {
        int gap = a - b;
        return (a ^ b) & ((gap ^ ((a ^ b) & (gap ^ a))) >> 31);
    }

    @Override
    int compare(int[] left, int leftAt, int[] right, int rightAt) {
        return Integer.compare(left[leftAt], right[rightAt]);
    }
}
