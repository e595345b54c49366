package io.flinkcollectives.internal.element;

@SuppressWarnings("ShortCircuitBoolean") // A branch would keep the loops from vectorising.
final class BooleanType extends Primitive<boolean[]> {
    BooleanType() {
        super(boolean[].class, Boolean.class, 1);
    }

    @Override
    boolean supports(BuiltIn op) {
        return op.isBitwise();
    }

    @Override
    void combine(BuiltIn op, boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        switch (op) {
            case AND -> and(left, right, out, from, to);
            case OR -> or(left, right, out, from, to);
            case XOR -> xor(left, right, out, from, to);
            default -> throw new AssertionError(op);
        }
    }

    private static void and(boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] & right[i];
    }

    private static void or(boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] | right[i];
    }

    private static void xor(boolean[] left, boolean[] right, boolean[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] ^ right[i];
    }
}
