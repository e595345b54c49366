package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.Arrays;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class CodecTest {
    private static final float[] SPECIALS = {
        Float.NaN,
        Float.intBitsToFloat(0x7f800001),
        Float.intBitsToFloat(-1),
        Float.POSITIVE_INFINITY,
        Float.NEGATIVE_INFINITY,
        Float.MAX_VALUE,
        -Float.MAX_VALUE,
        Float.MIN_VALUE,
        Float.MIN_NORMAL,
        0f,
        -0f
    };

    private static float[] send(Coding coding, float[] values, float[] errors) {
        int[] wire = new int[3 + coding.words(values.length)];
        coding.newCodec().encode(values, errors, values.length, wire, 3);
        float[] arrived = new float[values.length];
        coding.newCodec().decode(wire, 3, arrived, values.length);
        return arrived;
    }

    private static float[] anyFloats(Random random, int length) {
        float[] values = new float[length];
        int exponent =
                new int[] {-149, -140, -126, 0, 126, random.nextInt(-149, 126)}[random.nextInt(6)];
        boolean special = random.nextBoolean();
        for (int i = 0; i < length; i++) {
            values[i] =
                    special && random.nextInt(100) == 0
                            ? SPECIALS[random.nextInt(SPECIALS.length)]
                            : Math.scalb(random.nextFloat(-4, 4), exponent);
        }
        return values;
    }

    private static double largestInBlock(float[] values, int index) {
        int from = index / Int8.BLOCK * Int8.BLOCK;
        double largest = 0;
        for (int i = from; i < from + Int8.BLOCK; i++) {
            largest = Math.max(largest, Float.isFinite(values[i]) ? Math.abs(values[i]) : 0);
        }
        return largest;
    }

    /** Each step has another magnitude, so what is owed is often far too large or small. */
    @Property(tries = 150, seed = "1")
    void everyValueArrivesCloseOrAsTheSameSpecial(
            @ForAll Coding coding,
            @ForAll @IntRange(min = 1, max = 16) int blocks,
            @ForAll long seed) {
        Random random = new Random(seed);
        float[] errors = new float[blocks * Int8.BLOCK];
        for (int step = 0; step < 3; step++) {
            float[] values = anyFloats(random, errors.length);
            float[] arrived = send(coding, values, errors);
            for (int i = 0; i < values.length; i++) {
                double bound =
                        coding == Coding.INT8
                                ? 2.51 * (largestInBlock(values, i) / 126 + Float.MIN_VALUE)
                                : Math.abs(values[i]) * 3.0 / 512 + 0x1p-133;
                boolean close =
                        Float.isFinite(values[i])
                                ? Math.abs((double) arrived[i] - values[i]) <= bound
                                : Float.compare(arrived[i], values[i]) == 0;
                if (!close || !Float.isFinite(errors[i])) {
                    throw new AssertionError(
                            values[i] + " arrived as " + arrived[i] + ", owing " + errors[i]);
                }
            }
        }
    }

    @Test
    void bfloat16RoundsToTheNearestAndATieToEven() {
        float[] values = {1 + 1f / 256, 1 + 3f / 256, -1 - 5f / 1024, 1 + 3f / 1024};
        float[] errors = new float[4];
        assertThat(send(Coding.BFLOAT16, values, errors))
                .containsExactly(1, 1 + 4f / 256, -1 - 8f / 1024, 1);
        assertThat(errors).containsExactly(1f / 256, -1f / 256, 3f / 1024, 3f / 1024);
    }

    @Test
    void eightBitsDeliverASmallValueInTheEnd() {
        float[] values = new float[Int8.BLOCK];
        values[0] = 126;
        values[1] = 1f / 64;
        values[2] = -40.25f;
        float[] errors = new float[values.length];
        float[] total = new float[values.length];
        for (int step = 0; step < 256; step++) {
            float[] arrived = send(Coding.INT8, values, errors);
            for (int i = 0; i < total.length; i++) {
                total[i] += arrived[i] / 256;
            }
        }
        assertThat(total).containsExactly(values);
    }

    @ParameterizedTest
    @EnumSource
    void zerosStayZerosWhateverIsOwed(Coding coding) {
        float[] errors = new float[Int8.BLOCK];
        Arrays.fill(errors, 1e20f);
        assertThat(send(coding, new float[errors.length], errors)).containsOnly(0);
        assertThat(errors).containsOnly(0);
    }

    @ParameterizedTest
    @EnumSource
    void feedbackThatOverflowedInAMergeIsDropped(Coding coding) {
        float[] values = new float[Int8.BLOCK];
        float[] errors = new float[Int8.BLOCK];
        Arrays.fill(values, 3);
        Arrays.fill(errors, Float.POSITIVE_INFINITY);
        assertThat(send(coding, values, errors)).containsExactly(values, within(1e-6f));
        assertThat(errors).containsOnly(0);
    }
}
