package io.flinkcollectives.internal.element;

final class ByteType extends Primitive<byte[]> {
    ByteType() {
        super(byte[].class, Byte.class, 1);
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
}
