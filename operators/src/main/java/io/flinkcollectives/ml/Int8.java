package io.flinkcollectives.ml;

import java.util.Arrays;

/**
 * A byte for each value: a whole number of its block's steps, of which the largest finite value has
 * 126. A tile travels as each block's step, and then words with one code from each of its quarters.
 * A negative step marks a block with NaN or infinities, which have codes of their own.
 */
final class Int8 extends Codec {
    static final int BLOCK = 128;
    static final int BLOCK_WORDS = 1 + BLOCK / Integer.BYTES;

    /** It divides the largest float without rounding, so no code overflows. */
    private static final float STEPS = 126;

    /** Adding this rounds to a whole number, and leaves 128 more than that in the lowest byte. */
    private static final float ZERO = 0x1p23f + 128;

    private static final int CODE_0_BITS = Float.floatToRawIntBits(0x1p23f);
    private static final int INFINITY_BITS = Float.floatToRawIntBits(Float.POSITIVE_INFINITY);
    private static final float NAN = ZERO - 128;
    private static final float INFINITE = STEPS + 1;

    private final float[] steps = new float[TILE];
    private final float[] codes = new float[TILE];
    private final int[] words = new int[TILE / Integer.BYTES];
    private final int[] quarter = new int[TILE / Integer.BYTES];

    @Override
    void encode(float[] values, float[] errors, int length, int[] wire, int at) {
        int blocks = length / BLOCK;

        for (int block = 0; block < blocks; block++) {
            wire[at + block] = chooseStep(values, errors, block * BLOCK);
        }
        quantize(values, errors, steps, codes, length);
        floats.put(0, codes, 0, length);
        if (!areFinite(errors, codes, length)) {
            mendOverflows(values, errors, length);
        }
        int count = length / Integer.BYTES;
        for (int i = 0; i < Integer.BYTES; i++) {
            bits.get(i * count, quarter, 0, count);
            shiftIn(words, quarter, count);
        }
        System.arraycopy(words, 0, wire, at + blocks, count);
    }

    /** Fills in a block's steps, and returns its word. */
    private int chooseStep(float[] values, float[] errors, int from) {
        int largest = largestBits(values, from);
        int mark = 0;
        if (largest >= INFINITY_BITS) {
            mark = Integer.MIN_VALUE;
            largest = 0;
            for (int i = from; i < from + BLOCK; i++) {
                largest = Math.max(largest, Float.isFinite(values[i]) ? size(values[i]) : 0);
            }
        }
        // The addition rounds a subnormal step up, and is lost on others.
        float step = Float.intBitsToFloat(largest) / STEPS + Float.MIN_VALUE;
        if (largest == 0) {
            step = 1;
            Arrays.fill(errors, from, from + BLOCK, 0);
        }
        setStep(from, step);
        return Float.floatToRawIntBits(step) | mark;
    }

    /** {@code Arrays.fill} is compiled for long ranges, and is several times slower on a block. */
    private void setStep(int from, float step) {
        for (int i = 0; i < BLOCK; i++) {
            steps[from + i] = step;
        }
    }

    private static int largestBits(float[] values, int from) {
        int largest = 0;
        for (int i = from; i < from + BLOCK; i += 4) {
            int first = Math.max(size(values[i]), size(values[i + 1]));
            int second = Math.max(size(values[i + 2]), size(values[i + 3]));
            largest = Math.max(largest, Math.max(first, second));
        }
        return largest;
    }

    private static int size(float value) {
        return Float.floatToRawIntBits(value) & Integer.MAX_VALUE;
    }

    /** What is owed beyond a step is left from a spike, and would swamp the block. */
    private static void quantize(
            float[] values, float[] errors, float[] steps, float[] codes, int length) {
        for (int i = 0; i < length; i++) {
            errors[i] = clamp(errors[i], steps[i]);
        }
        for (int i = 0; i < length; i++) {
            codes[i] = Math.max(-STEPS, Math.min(STEPS, (values[i] + errors[i]) / steps[i])) + ZERO;
        }
        for (int i = 0; i < length; i++) {
            errors[i] += values[i] - (codes[i] - ZERO) * steps[i];
        }
    }

    /** Codes these values without feedback, so that none spoils a later step. */
    private void mendOverflows(float[] values, float[] errors, int length) {
        for (int i = 0; i < length; i++) {
            if (!Float.isFinite(errors[i])) {
                float code = Math.max(-INFINITE, Math.min(INFINITE, values[i] / steps[i])) + ZERO;
                floats.put(i, Float.isNaN(code) ? NAN : code);
                errors[i] = 0;
            }
        }
    }

    private static void shiftIn(int[] words, int[] codes, int length) {
        for (int i = 0; i < length; i++) {
            words[i] = (words[i] >>> 8) | (codes[i] << 24);
        }
    }

    @Override
    void decode(int[] wire, int at, float[] values, int length) {
        int blocks = length / BLOCK;
        int count = length / Integer.BYTES;
        System.arraycopy(wire, at + blocks, words, 0, count);
        for (int i = 0; i < Integer.BYTES; i++) {
            shiftOut(words, quarter, count);
            bits.put(i * count, quarter, 0, count);
        }
        floats.get(0, values, 0, length);
        for (int block = 0, from = 0; block < blocks; block++, from += BLOCK) {
            int word = wire[at + block];
            setStep(from, Math.abs(Float.intBitsToFloat(word)));
            if (word < 0) {
                decodeSpecials(values, from);
            }
        }
        multiply(values, steps, length);
    }

    private static void shiftOut(int[] words, int[] codes, int length) {
        for (int i = 0; i < length; i++) {
            int word = words[i];
            codes[i] = (word & 0xff) | CODE_0_BITS;
            words[i] = word >>> 8;
        }
    }

    private static void decodeSpecials(float[] codes, int from) {
        for (int i = from; i < from + BLOCK; i++) {
            if (Math.abs(codes[i] - ZERO) > STEPS) {
                codes[i] = codes[i] == NAN ? Float.NaN : (codes[i] - ZERO) / 0f;
            }
        }
    }

    private static void multiply(float[] codes, float[] steps, int length) {
        for (int i = 0; i < length; i++) {
            codes[i] = (codes[i] - ZERO) * steps[i];
        }
    }
}
