package io.flinkcollectives.internal.element;

final class ShortType extends Primitive<short[]> {
    ShortType() {
        super(short[].class, Short.class, 2);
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
}
