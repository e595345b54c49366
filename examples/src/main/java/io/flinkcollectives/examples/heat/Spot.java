package io.flinkcollectives.examples.heat;

import io.flinkcollectives.examples.support.Seeds;
import java.util.SplittableRandom;

/** A disc that starts hot. Its place and radius are fractions of the plate's side. */
public record Spot(double x, double y, double radius, double temperature) {
    /** Returns the seeded spot with this number. */
    public static Spot of(long number) {
        SplittableRandom random = Seeds.random(5, number);
        return new Spot(
                random.nextDouble(0.1, 0.9),
                random.nextDouble(0.1, 0.9),
                random.nextDouble(0.04, 0.12),
                random.nextDouble(50, 100));
    }

    boolean covers(double atX, double atY) {
        return Math.hypot(atX - x, atY - y) <= radius;
    }
}
