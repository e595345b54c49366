package io.flinkcollectives.examples.neural;

import io.flinkcollectives.examples.support.Seeds;
import java.util.SplittableRandom;

/**
 * A noisy copy of one of its class's prototypes. Half of these are the negatives of the others, so
 * no linear model can tell the classes apart.
 */
@SuppressWarnings("ArrayRecordComponent")
public record Specimen(long number, float[] features, int label) {
    static final int FEATURES = 64;
    static final int CLASSES = 10;

    private static final int PROTOTYPES = 2 * CLASSES;
    private static final double NOISE = 2;

    static Specimen of(long number) {
        SplittableRandom random = Seeds.random(1, number);
        int prototype = random.nextInt(PROTOTYPES);
        int sign = random.nextBoolean() ? 1 : -1;
        SplittableRandom shape = Seeds.random(2, prototype);
        float[] features = new float[FEATURES];
        for (int i = 0; i < FEATURES; i++) {
            features[i] = (float) (sign * shape.nextGaussian() / NOISE + random.nextGaussian());
        }
        return new Specimen(number, features, prototype % CLASSES);
    }
}
