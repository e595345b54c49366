package io.flinkcollectives.examples.support;

import java.util.SplittableRandom;

/** Makes generated records the same at any parallelism and after any restart. */
public final class Seeds {
    private Seeds() {}

    /** Returns the random numbers of one record. */
    public static SplittableRandom random(long seed, long record) {
        return new SplittableRandom(new SplittableRandom(seed).nextLong() + record).split();
    }
}
