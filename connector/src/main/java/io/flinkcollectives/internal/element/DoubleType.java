package io.flinkcollectives.internal.element;

final class DoubleType extends Primitive<double[]> {
    DoubleType() {
        super(double[].class, Double.class, 8);
    }

    @Override
    boolean supports(BuiltIn op) {
        return !op.isBitwise();
    }

    @Override
    void combine(BuiltIn op, double[] left, double[] right, double[] out, int from, int to) {
        switch (op) {
            case SUM -> sum(left, right, out, from, to);
            case PRODUCT -> product(left, right, out, from, to);
            case MIN -> min(left, right, out, from, to);
            case MAX -> max(left, right, out, from, to);
            default -> throw new AssertionError(op);
        }
    }

    private static void sum(double[] left, double[] right, double[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] + right[i];
    }

    private static void product(double[] left, double[] right, double[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = left[i] * right[i];
    }

    private static void min(double[] left, double[] right, double[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = Math.min(left[i], right[i]);
    }

    private static void max(double[] left, double[] right, double[] out, int from, int to) {
        for (int i = from; i < to; i++) out[i] = Math.max(left[i], right[i]);
    }

    @Override
    void combineOne(
            BuiltIn op,
            double[] left,
            int leftAt,
            double[] right,
            int rightAt,
            double[] out,
            int outAt) {
        out[outAt] = op.apply(left[leftAt], right[rightAt]);
    }

    @Override
    int compare(double[] left, int leftAt, double[] right, int rightAt) {
        return Double.compare(left[leftAt], right[rightAt]);
    }

    @Override
    boolean isNaN(double[] array, int at) {
        return Double.isNaN(array[at]);
    }
}
