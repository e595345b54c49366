package io.flinkcollectives.internal.element;

final class LongType extends Primitive<long[]> {
    LongType() {
        super(long[].class, Long.class, 8);
    }

    @Override
    void combine(BuiltIn op, long[] left, long[] right, long[] out, int from, int to) {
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

    private static void sum(long[] left, long[] right, long[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] + right[i];
    }

    private static void product(long[] left, long[] right, long[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] * right[i];
    }

    private static void min(long[] left, long[] right, long[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = right[i] ^ differenceIfLess(left[i], right[i]);
    }

    private static void max(long[] left, long[] right, long[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] ^ differenceIfLess(left[i], right[i]);
    }

    private static void and(long[] left, long[] right, long[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] & right[i];
    }

    private static void or(long[] left, long[] right, long[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] | right[i];
    }

    private static void xor(long[] left, long[] right, long[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] ^ right[i];
    }

    /** Returns a XOR b if a is less, else 0. Java 17 compiles Math.min on longs to a branch. */
    private static long differenceIfLess(long a, long b) {
        long gap = a - b;
        return (a ^ b) & ((gap ^ ((a ^ b) & (gap ^ a))) >> 63);
    }
}
