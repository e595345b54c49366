package io.flinkcollectives.ml;

import io.flinkcollectives.Op;
import io.flinkcollectives.Ops;

/** The upper half of a float: all of its range, and 8 significant bits. */
final class Bfloat16 {
    /** Adds as floats, and rounds each sum. */
    static final Op<short[]> SUM = Ops.elementWise(short[].class, 1, Bfloat16::add).commutative();

    private static final short NAN = 0x7fc0;

    private Bfloat16() {}

    /** Rounds to the nearest, and a tie to even. */
    static short round(float value) {
        int bits = Float.floatToRawIntBits(value);
        return Float.isNaN(value) ? NAN : (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
    }

    static float toFloat(short value) {
        return Float.intBitsToFloat(value << 16);
    }

    private static void add(
            short[] left,
            int leftAt,
            short[] right,
            int rightAt,
            short[] out,
            int outAt,
            int length) {
        for (int i = 0; i < length; i++) {
            out[outAt + i] = round(toFloat(left[leftAt + i]) + toFloat(right[rightAt + i]));
        }
    }
}
