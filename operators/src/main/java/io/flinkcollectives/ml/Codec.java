package io.flinkcollectives.ml;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.util.Arrays;

/**
 * Turns a tile of floats into words for the wire, and back. One thread uses it at a time.
 *
 * <p>Java 17 vectorizes only short loops on one type, with one index for all arrays. So a codec
 * makes several passes over a tile that stays in the cache, and gets a float's bits by a bulk copy.
 */
abstract class Codec {
    static final int TILE = 2048;

    private static final float[] ZEROS = new float[TILE];

    /** Two views of the same tile. */
    final FloatBuffer floats;

    final IntBuffer bits;

    Codec() {
        ByteBuffer bytes = ByteBuffer.allocate(TILE * Float.BYTES).order(ByteOrder.nativeOrder());
        this.floats = bytes.asFloatBuffer();
        this.bits = bytes.asIntBuffer();
    }

    /**
     * Codes each value plus its error, and leaves what that lost as the error, which is always
     * finite.
     *
     * @param length whole blocks
     */
    abstract void encode(float[] values, float[] errors, int length, int[] wire, int at);

    abstract void decode(int[] wire, int at, float[] values, int length);

    /** Faster than min and max. Of a value 2^23 times the limit, it may leave twice the limit. */
    static float clamp(float value, float limit) {
        return (Math.abs(value + limit) - Math.abs(value - limit)) * 0.5f;
    }

    static boolean areFinite(float[] values, float[] scratch, int length) {
        for (int i = 0; i < length; i++) {
            scratch[i] = Math.abs(values[i] * 0);
        }
        return Arrays.equals(scratch, 0, length, ZEROS, 0, length);
    }
}
