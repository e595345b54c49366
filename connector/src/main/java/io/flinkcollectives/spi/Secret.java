package io.flinkcollectives.spi;

import java.security.SecureRandom;

/** What a peer must prove that it knows. It travels only on Flink's own edges. */
@SuppressWarnings("ArrayRecordComponent")
public record Secret(byte[] bytes) {

    private static final SecureRandom RANDOM = new SecureRandom();

    public static Secret random() {
        byte[] bytes = new byte[32];
        RANDOM.nextBytes(bytes);
        return new Secret(bytes);
    }

    @Override
    public String toString() {
        return "(secret)";
    }
}
