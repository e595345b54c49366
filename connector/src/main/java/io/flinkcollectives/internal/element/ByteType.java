package io.flinkcollectives.internal.element;

import java.nio.Buffer;
import java.nio.ByteBuffer;

final class ByteType extends Primitive<byte[]> {
    ByteType() {
        super(byte[].class, Byte.class, 1);
    }

    @Override
    public Object get(byte[] array, int index) {
        return array[index];
    }

    @Override
    public void set(byte[] array, int index, Object boxed) {
        array[index] = (Byte) boxed;
    }

    @Override
    public long bits(byte[] array, int index) {
        return array[index];
    }

    @Override
    public void setBits(byte[] array, int index, long bits) {
        array[index] = (byte) bits;
    }

    @Override
    Buffer view(ByteBuffer bytes) {
        return bytes;
    }

    @Override
    void pack(byte[] array, int at, int count, Buffer view, int index) {
        ((ByteBuffer) view).put(index, array, at, count);
    }

    @Override
    void unpack(Buffer view, int index, byte[] array, int at, int count) {
        ((ByteBuffer) view).get(index, array, at, count);
    }

    @Override
    boolean supports(BuiltIn op) {
        return true;
    }

    @Override
    void combine(BuiltIn op, byte[] left, byte[] right, byte[] out, int from, int to) {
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

    private static void sum(byte[] left, byte[] right, byte[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (byte) (left[i] + right[i]);
    }

    private static void product(byte[] left, byte[] right, byte[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (byte) (left[i] * right[i]);
    }

    private static void min(byte[] left, byte[] right, byte[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (byte) Math.min(left[i], right[i]);
    }

    private static void max(byte[] left, byte[] right, byte[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (byte) Math.max(left[i], right[i]);
    }

    private static void and(byte[] left, byte[] right, byte[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (byte) (left[i] & right[i]);
    }

    private static void or(byte[] left, byte[] right, byte[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (byte) (left[i] | right[i]);
    }

    private static void xor(byte[] left, byte[] right, byte[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (byte) (left[i] ^ right[i]);
    }

    @Override
    int compare(byte[] left, int leftAt, byte[] right, int rightAt) {
        return Byte.compare(left[leftAt], right[rightAt]);
    }
}
