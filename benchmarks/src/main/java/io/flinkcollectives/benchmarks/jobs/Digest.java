package io.flinkcollectives.benchmarks.jobs;

import java.io.Serializable;
import java.util.List;

/** Sums up a sequence of results, each of which stands as a number, at a few cycles for each. */
final class Digest implements Serializable {
    private static final long serialVersionUID = 1L;
    private static final long ODD = 0x9E3779B97F4A7C15L;

    /** Turns a result into its number. */
    interface Fingerprint extends Serializable {
        long of(Object result);
    }

    long count;
    long sum;
    private long unordered;
    private long ordered;

    void add(long fingerprint) {
        count++;
        sum += fingerprint;
        unordered += Long.rotateLeft(fingerprint * ODD, 29) * fingerprint;
        ordered = ordered * ODD + fingerprint;
    }

    /** Returns the digest of these sequences, one after another. */
    static Digest concat(List<Digest> parts) {
        Digest all = new Digest();
        for (Digest part : parts) {
            all.count += part.count;
            all.sum += part.sum;
            all.unordered += part.unordered;
            long power = ODD;
            for (long exponent = part.count; exponent > 0; exponent >>= 1, power *= power) {
                all.ordered *= exponent % 2 == 1 ? power : 1;
            }
            all.ordered += part.ordered;
        }
        return all;
    }

    boolean matches(Digest other, boolean inOrder) {
        return count == other.count
                && sum == other.sum
                && unordered == other.unordered
                && (!inOrder || ordered == other.ordered);
    }
}
