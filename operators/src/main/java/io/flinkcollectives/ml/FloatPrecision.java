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
    public void zero(float[] array, int at, int length) {
        Arrays.fill(array, at, at + length, 0);
    }

    @Override
    public void scale(float[] array, int at, int length, double factor) {
        for (int i = at; i < at + length; i++) {
            array[i] *= (float) factor;
        }
    }

    @Override
    public void addScaled(float[] from, int fromAt, double factor, float[] to, int at, int length) {
        for (int i = 0; i < length; i++) {
            to[at + i] += (float) (factor * from[fromAt + i]);
        }
    }

    @Override
    public void addRows(float[] from, int count, int width, double factor, float[] to, int[] rows) {
        if (width == 1) {
            for (int i = 0; i < count; i++) {
                to[rows[i]] += (float) (factor * from[i]);
            }
        } else {
            for (int i = 0; i < count; i++) {
                addScaled(from, i * width, factor, to, rows[i] * width, width);
            }
        }
    }

    @Override
    public void toFloats(float[] from, int fromAt, double factor, float[] to, int at, int length) {
        System.arraycopy(from, fromAt, to, at, length);
        if (factor != 1) {
            scale(to, at, length, factor);
        }
    }

    @Override
    public void fromFloats(float[] from, int fromAt, float[] to, int at, int length) {
        System.arraycopy(from, fromAt, to, at, length);
    }
}
