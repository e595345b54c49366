package io.flinkcollectives.internal.element;

final class IntType extends Primitive<int[]> {
    IntType() {
        super(int[].class, Integer.class, 4);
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
}
