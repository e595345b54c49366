package io.flinkcollectives.internal.element;

final class FloatType extends Primitive<float[]> {
    FloatType() {
        super(float[].class, Float.class, 4);
    }

    @Override
    boolean supports(BuiltIn op) {
        return !op.isBitwise();
    }

    @Override
    void combine(BuiltIn op, float[] left, float[] right, float[] out, int from, int to) {
        switch (op) {
            case SUM -> sum(left, right, out, from, to);
            case PRODUCT -> product(left, right, out, from, to);
            case MIN -> min(left, right, out, from, to);
            case MAX -> max(left, right, out, from, to);
            default -> throw new AssertionError(op);
        }
    }

    private static void sum(float[] left, float[] right, float[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] + right[i];
    }

    private static void product(float[] left, float[] right, float[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] * right[i];
    }

    private static void min(float[] left, float[] right, float[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = Math.min(left[i], right[i]);
    }

    private static void max(float[] left, float[] right, float[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = Math.max(left[i], right[i]);
    }

    @Override
    void combineOne(
            BuiltIn op,
            float[] left,
            int leftAt,
            float[] right,
            int rightAt,
            float[] out,
            int outAt) {
        out[outAt] = (float) op.apply((double) left[leftAt], (double) right[rightAt]);
    }

    @Override
    int compare(float[] left, int leftAt, float[] right, int rightAt) {
        return Float.compare(left[leftAt], right[rightAt]);
    }

    @Override
    boolean isNaN(float[] array, int at) {
        return Float.isNaN(array[at]);
    }
}
