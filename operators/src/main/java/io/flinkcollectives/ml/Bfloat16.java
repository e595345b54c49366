package io.flinkcollectives.ml;

/** The upper half of a float: all of its range, and 8 significant bits. */
final class Bfloat16 {
    /**
     * The most that rounding takes from a value, as a part of it. A larger error is left from a
     * spike or from another tensor, and would swamp the value that it joined.
     */
    static final float MAX_ERROR = 1f / 256;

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
}
