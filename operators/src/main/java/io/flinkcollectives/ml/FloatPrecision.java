package io.flinkcollectives.ml;

import java.util.Arrays;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/** The loops for {@code float[]}. */
enum FloatPrecision implements Precision<float[]> {
    INSTANCE;

    @Override
    public TypeInformation<float[]> type() {
        return PrimitiveArrayTypeInfo.FLOAT_PRIMITIVE_ARRAY_TYPE_INFO;
    }

    @Override
    public int bytes() {
        return Float.BYTES;
    }

    @Override
    public float[] newArray(int length) {
        return new float[length];
    }

    @Override
    public double get(float[] array, int index) {
        return array[index];
    }

    @Override
    public void add(float[] array, int index, double value) {
        array[index] += (float) value;
    }

    @Override
    public void zero(float[] array, int at, int length) {
        Arrays.fill(array, at, at + length, 0);
    }

    @Override
    public void scale(float[] from, double factor, float[] to, int at) {
        for (int i = 0; i < from.length; i++) {
            to[at + i] = (float) factor * from[i];
        }
    }

    @Override
    public void compress(
            float[] values,
            int at,
            float[] errors,
            int errorsAt,
            short[] wire,
            int wireAt,
            int length) {
        for (int i = 0; i < length; i++) {
            float value = values[at + i];
            float owed = errors[errorsAt + i];
            float exact =
                    Math.abs(owed) <= Math.abs(value) * Bfloat16.MAX_ERROR ? value + owed : value;
            short rounded = Bfloat16.round(value, exact);
            float error = exact - Bfloat16.toFloat(rounded);
            wire[wireAt + i] = rounded;
            // One overflow must not spoil every later step.
            errors[errorsAt + i] = Float.isFinite(error) ? error : 0;
        }
    }

    @Override
    public void expand(short[] wire, float[] values, int at, int length) {
        for (int i = 0; i < length; i++) {
            values[at + i] = Bfloat16.toFloat(wire[i]);
        }
    }
}
