package io.flinkcollectives.ml;

import java.util.Arrays;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/** The loops for {@code double[]}. */
enum DoublePrecision implements Precision<double[]> {
    INSTANCE;

    @Override
    public TypeInformation<double[]> type() {
        return PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO;
    }

    @Override
    public int bytes() {
        return Double.BYTES;
    }

    @Override
    public double[] newArray(int length) {
        return new double[length];
    }

    @Override
    public double get(double[] array, int index) {
        return array[index];
    }

    @Override
    public void add(double[] array, int index, double value) {
        array[index] += value;
    }

    @Override
    public void zero(double[] array, int at, int length) {
        Arrays.fill(array, at, at + length, 0);
    }

    @Override
    public void scale(double[] from, double factor, double[] to, int at) {
        for (int i = 0; i < from.length; i++) {
            to[at + i] = factor * from[i];
        }
    }

    @Override
    public void compress(
            double[] values,
            int at,
            double[] errors,
            int errorsAt,
            short[] wire,
            int wireAt,
            int length) {
        for (int i = 0; i < length; i++) {
            double value = values[at + i];
            double owed = errors[errorsAt + i];
            double exact =
                    Math.abs(owed) <= Math.abs(value) * Bfloat16.MAX_ERROR ? value + owed : value;
            short rounded = Bfloat16.round((float) value, (float) exact);
            double error = exact - Bfloat16.toFloat(rounded);
            wire[wireAt + i] = rounded;
            // One overflow must not spoil every later step.
            errors[errorsAt + i] = Double.isFinite(error) ? error : 0;
        }
    }

    @Override
    public void expand(short[] wire, double[] values, int at, int length) {
        for (int i = 0; i < length; i++) {
            values[at + i] = Bfloat16.toFloat(wire[i]);
        }
    }
}
