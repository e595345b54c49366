package io.flinkcollectives.ml;

/** The upper half of a float: all of its range, and 8 significant bits. */
final class Bfloat16 {
    /**
     * The most that rounding takes from a value, as a part of it. A larger error is left from a
     * spike or from another tensor, and would swamp the value that it joined.
     */
    static final float MAX_ERROR = 1f / 256;

    /**
     * The furthest that feedback may take what is sent from the value, as a part of it. Rounding
     * the sum adds at most 1/257, and (1 + 3/512) (1 + 1/257) is 1.0098: within 1%.
     */
    private static final float MAX_DEVIATION = 3f / 512;

    private static final short NAN = 0x7fc0;

    private Bfloat16() {}

    /** Rounds to the nearest, and a tie to even. */
    static short round(float value) {
        int bits = Float.floatToRawIntBits(value);
        return Float.isNaN(value) ? NAN : (short) ((bits + 0x7fff + ((bits >>> 16) & 1)) >>> 16);
    }

    /** Rounds a value with its feedback added, or without if that would end too far from it. */
    static short round(float value, float withFeedback) {
        short rounded = round(withFeedback);
        return Math.abs(toFloat(rounded) - value) <= Math.abs(value) * MAX_DEVIATION
                ? rounded
                : round(value);
    }

    static float toFloat(short value) {
        return Float.intBitsToFloat(value << 16);
    }
}
