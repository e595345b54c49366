package io.flinkcollectives.ml;

import java.io.Serializable;
import org.apache.flink.api.common.typeinfo.TypeInformation;

/** The loops that differ between {@code float[]} and {@code double[]}. */
interface Precision<A> extends Serializable {
    TypeInformation<A> type();

    int bytes();

    A newArray(int length);

    double get(A array, int index);

    void add(A array, int index, double value);

    void zero(A array, int at, int length);

    /** Writes {@code factor} times all of {@code from}, which may be {@code to}. */
    void scale(A from, double factor, A to, int at);

    /**
     * Rounds each value plus its error, and keeps what that lost as the error. An error above
     * {@link Bfloat16#MAX_ERROR} is dropped.
     */
    void compress(A values, int at, A errors, int errorsAt, short[] wire, int wireAt, int length);

    void expand(short[] wire, A values, int at, int length);
}
