package io.flinkcollectives.internal.element;

final class CharType extends Primitive<char[]> {
    CharType() {
        super(char[].class, Character.class, 2);
    }

    @Override
    void combine(BuiltIn op, char[] left, char[] right, char[] out, int from, int to) {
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

    private static void sum(char[] left, char[] right, char[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (char) (left[i] + right[i]);
    }

    private static void product(char[] left, char[] right, char[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (char) (left[i] * right[i]);
    }

    private static void min(char[] left, char[] right, char[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (char) Math.min(left[i], right[i]);
    }

    private static void max(char[] left, char[] right, char[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (char) Math.max(left[i], right[i]);
    }

    private static void and(char[] left, char[] right, char[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (char) (left[i] & right[i]);
    }

    private static void or(char[] left, char[] right, char[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (char) (left[i] | right[i]);
    }

    private static void xor(char[] left, char[] right, char[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = (char) (left[i] ^ right[i]);
    }
}
