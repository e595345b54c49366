package io.flinkcollectives.ml;

import java.io.Serializable;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/** The loops that differ between {@code float[]} and {@code double[]}. */
interface Precision<A> extends Serializable {
    TypeInformation<A> type();

    int bytes();

    A newArray(int length);

    double get(A array, int index);

    void zero(A array, int at, int length);

    void scale(A array, int at, int length, double factor);

    void addScaled(A from, int fromAt, double factor, A to, int at, int length);

    /** Adds {@code factor} times each of the first rows of {@code from} to the row given for it. */
    void addRows(A from, int count, int width, double factor, A to, int[] rows);

    void toFloats(A from, int fromAt, double factor, float[] to, int at, int length);

    void fromFloats(float[] from, int fromAt, A to, int at, int length);
}
