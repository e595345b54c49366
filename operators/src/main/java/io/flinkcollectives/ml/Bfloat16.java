package io.flinkcollectives.ml;

/**
 * The upper half of a float: all of its range, and 8 significant bits. A word has one value from
 * each half of the tile.
 */
final class Bfloat16 extends Codec {
    /**
     * The most that rounding takes from a value, as a part of it. What is owed beyond that is left
     * from a spike or from another tensor, and would swamp the value that it joined.
     */
    private static final float MAX_ERROR = 1f / 256;

    /**
     * How far feedback may move a value, as a part of it. Rounding that and then the total adds at
     * most 1/257 each: within 1% in all.
     */
    private static final float MAX_FEEDBACK = 1f / 512;

    private static final int UPPER_HALF = 0xffff0000;

    private final float[] sent = new float[TILE];
    private final int[] low = new int[TILE / 2];
    private final int[] high = new int[TILE / 2];

    @Override
    void encode(float[] values, float[] errors, int length, int[] wire, int at) {
        addFeedback(values, errors, sent, length);
        int half = length / 2;
        floats.put(0, sent, 0, length);
        bits.get(0, low, 0, half).get(half, high, 0, half);
        round(low, half);
        round(high, half);
        bits.put(0, low, 0, half).put(half, high, 0, half);
        floats.get(0, sent, 0, length);
        addLoss(values, sent, errors, length);
        if (!areFinite(errors, sent, length)) {
            mendOverflows(values, errors, length);
        }
        pack(low, high, half);
        System.arraycopy(low, 0, wire, at, half);
    }

    private static void addFeedback(float[] values, float[] errors, float[] sent, int length) {
        for (int i = 0; i < length; i++) {
            errors[i] = clamp(errors[i], Math.abs(values[i]) * MAX_ERROR);
        }
        for (int i = 0; i < length; i++) {
            sent[i] = values[i] + clamp(errors[i], Math.abs(values[i]) * MAX_FEEDBACK);
        }
    }

    /** Rounds to the nearest, and a tie to even. */
    private static void round(int[] bits, int length) {
        for (int i = 0; i < length; i++) {
            bits[i] = (bits[i] + 0x7fff + ((bits[i] >>> 16) & 1)) & UPPER_HALF;
        }
    }

    private static void addLoss(float[] values, float[] sent, float[] errors, int length) {
        for (int i = 0; i < length; i++) {
            errors[i] += values[i] - sent[i];
        }
    }

    /** Cuts these values off, so that a finite one stays finite, and none spoils a later step. */
    private void mendOverflows(float[] values, float[] errors, int length) {
        int half = length / 2;
        for (int i = 0; i < length; i++) {
            if (!Float.isFinite(errors[i])) {
                (i < half ? low : high)[i % half] = Float.floatToIntBits(values[i]) & UPPER_HALF;
                errors[i] = 0;
            }
        }
    }

    private static void pack(int[] low, int[] high, int length) {
        for (int i = 0; i < length; i++) {
            low[i] = (low[i] >>> 16) | high[i];
        }
    }

    @Override
    void decode(int[] wire, int at, float[] values, int length) {
        int half = length / 2;
        System.arraycopy(wire, at, low, 0, half);
        unpack(low, high, half);
        bits.put(0, low, 0, half).put(half, high, 0, half);
        floats.get(0, values, 0, length);
    }

    private static void unpack(int[] low, int[] high, int length) {
        for (int i = 0; i < length; i++) {
            int word = low[i];
            high[i] = word & UPPER_HALF;
            low[i] = word << 16;
        }
    }
}
