package io.flinkcollectives.internal.net;

import java.nio.charset.StandardCharsets;
import java.security.GeneralSecurityException;
import java.security.SecureRandom;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** What a peer must prove that it knows. It travels only on Flink's own edges. */
@SuppressWarnings("ArrayRecordComponent")
public record Secret(byte[] bytes) {
    static final int PROOF_BYTES = 32;

    private static final String MAC = "HmacSHA256";
    private static final SecureRandom RANDOM = new SecureRandom();

    public static Secret random() {
        return new Secret(randomBytes(32));
    }

    static byte[] randomBytes(int count) {
        byte[] bytes = new byte[count];
        RANDOM.nextBytes(bytes);
        return bytes;
    }

    byte[] prove(String role, byte[] challenge, byte[] claim) {
        try {
            Mac mac = Mac.getInstance(MAC);
            mac.init(new SecretKeySpec(bytes, MAC));
            mac.update(role.getBytes(StandardCharsets.UTF_8));
            mac.update(challenge);
            return mac.doFinal(claim);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JVM has " + MAC, e);
        }
    }

    @Override
    public String toString() {
        return "(secret)";
    }
}
