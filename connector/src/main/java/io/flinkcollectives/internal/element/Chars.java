package io.flinkcollectives.internal.element;

import java.nio.ByteBuffer;

final class Chars extends Primitive<char[]> {
    Chars() {
        super(char[].class, Character.class, 2);
    }

    @Override
    public Object get(char[] array, int index) {
        return array[index];
    }

    @Override
    public void set(char[] array, int index, Object boxed) {
        array[index] = (Character) boxed;
    }

    @Override
    public long bits(char[] array, int index) {
        return array[index];
    }

    @Override
    public void setBits(char[] array, int index, long bits) {
        array[index] = (char) bits;
    }

    @Override
    public void pack(char[] array, int at, int count, ByteBuffer to) {
        to.asCharBuffer().put(array, at, count);
    }

    @Override
    public void unpack(ByteBuffer from, char[] array, int at, int count) {
        from.asCharBuffer().get(array, at, count);
    }

    @Override
    boolean supports(BuiltIn op) {
        return true;
    }

    @Override
    void combine(BuiltIn op, char[] left, char[] right, char[] out, int from, int to) {
        switch (op) {
            case SUM -> {
                for (int i = from; i < to; i++) out[i] = (char) (left[i] + right[i]);
            }
            case PRODUCT -> {
                for (int i = from; i < to; i++) out[i] = (char) (left[i] * right[i]);
            }
            case MIN -> {
                for (int i = from; i < to; i++) out[i] = (char) Math.min(left[i], right[i]);
            }
            case MAX -> {
                for (int i = from; i < to; i++) out[i] = (char) Math.max(left[i], right[i]);
            }
            case AND -> {
                for (int i = from; i < to; i++) out[i] = (char) (left[i] & right[i]);
            }
            case OR -> {
                for (int i = from; i < to; i++) out[i] = (char) (left[i] | right[i]);
            }
            case XOR -> {
                for (int i = from; i < to; i++) out[i] = (char) (left[i] ^ right[i]);
            }
            default -> throw new AssertionError(op);
        }
    }

    @Override
    int compare(char[] left, int leftAt, char[] right, int rightAt) {
        return Character.compare(left[leftAt], right[rightAt]);
    }
}
