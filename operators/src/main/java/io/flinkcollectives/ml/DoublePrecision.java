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
    public void zero(double[] array, int at, int length) {
        Arrays.fill(array, at, at + length, 0);
    }

    @Override
    public void scale(double[] array, int at, int length, double factor) {
        for (int i = at; i < at + length; i++) {
            array[i] *= factor;
        }
    }

    @Override
    public void addScaled(
            double[] from, int fromAt, double factor, double[] to, int at, int length) {
        for (int i = 0; i < length; i++) {
            to[at + i] += factor * from[fromAt + i];
        }
    }

    @Override
    public void addRows(
            double[] from, int count, int width, double factor, double[] to, int[] rows) {
        if (width == 1) {
            for (int i = 0; i < count; i++) {
                to[rows[i]] += factor * from[i];
            }
        } else {
            for (int i = 0; i < count; i++) {
                addScaled(from, i * width, factor, to, rows[i] * width, width);
            }
        }
    }

    @Override
    public void toFloats(double[] from, int fromAt, double factor, float[] to, int at, int length) {
        for (int i = 0; i < length; i++) {
            to[at + i] = (float) (factor * from[fromAt + i]);
        }
    }

    @Override
    public void fromFloats(float[] from, int fromAt, double[] to, int at, int length) {
        for (int i = 0; i < length; i++) {
            to[at + i] = from[fromAt + i];
        }
    }
}
