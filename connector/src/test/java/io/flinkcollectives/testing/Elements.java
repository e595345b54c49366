package io.flinkcollectives.testing;

import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.element.Primitive;
import java.lang.reflect.Array;
import java.util.Arrays;

/** An array type with an op. The oracle computes in longs, and narrows them as it stores. */
public enum Elements {
    DOUBLES(double.class),
    FLOATS(float.class),
    LONGS(long.class),
    INTS(int.class),
    SHORTS(short.class),
    CHARS(char.class),
    BYTES(byte.class),
    BOOLEANS(boolean.class),
    /** Upper triangular 2 by 2 matrices of longs, whose product shows any swap or cut. */
    MATRICES(long.class);

    private final Class<?> type;

    Elements(Class<?> type) {
        this.type = type;
    }

    public int width() {
        return this == MATRICES ? 3 : 1;
    }

    public int bytes() {
        return Primitive.of(newArray(0)).bytes() * width();
    }

    @SuppressWarnings("unchecked")
    public Op<Object> op() {
        return this == MATRICES
                ? (Op<Object>) (Op<?>) Ops.elementWise(long[].class, 3, Elements::multiply)
                : this == BOOLEANS ? Ops.xor() : Ops.sum();
    }

    public Object newArray(int length) {
        return Array.newInstance(type, length);
    }

    /** Sums of these are exact in a float, and products of the matrices never vanish. */
    long value(int rank, int block, int index) {
        long hash = ((rank * 1_000_003L + block) * 1_000_003L + index + 1) * 0x9E3779B97F4A7C15L;
        long value = ((hash ^ (hash >>> 31)) * 0x9E3779B97F4A7C15L) >>> 44;
        return this == MATRICES ? value | 1 : value;
    }

    void foldInto(long[] left, long[] right) {
        if (this == MATRICES) {
            multiply(left, 0, right, 0, left, 0, left.length);
        } else {
            Arrays.setAll(left, i -> left[i] + right[i]);
        }
    }

    public void store(long[] values, Object array, int at) {
        for (int i = 0; i < values.length; i++) {
            switch (this) {
                case DOUBLES -> ((double[]) array)[at + i] = (double) values[i];
                case FLOATS -> ((float[]) array)[at + i] = (float) values[i];
                case LONGS, MATRICES -> ((long[]) array)[at + i] = values[i];
                case INTS -> ((int[]) array)[at + i] = (int) values[i];
                case SHORTS -> ((short[]) array)[at + i] = (short) values[i];
                case CHARS -> ((char[]) array)[at + i] = (char) values[i];
                case BYTES -> ((byte[]) array)[at + i] = (byte) values[i];
                case BOOLEANS -> ((boolean[]) array)[at + i] = values[i] % 2 != 0;
            }
        }
    }

    private static void multiply(
            long[] left, int leftAt, long[] right, int rightAt, long[] out, int outAt, int length) {
        for (int i = 0; i < length; i += 3) {
            int l = leftAt + i;
            int r = rightAt + i;
            long corner = left[l] * right[r + 1] + left[l + 1] * right[r + 2];
            out[outAt + i] = left[l] * right[r];
            out[outAt + i + 1] = corner;
            out[outAt + i + 2] = left[l + 2] * right[r + 2];
        }
    }
}
