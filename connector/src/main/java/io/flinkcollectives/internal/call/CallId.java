package io.flinkcollectives.internal.call;

/**
 * Names one call of one rank, in frames, logs and errors.
 *
 * @param number counts the calls on this communicator
 */
public record CallId(long communicator, long number, long round, Signature signature) {
    public boolean isSameCall(CallId other) {
        return communicator == other.communicator && number == other.number;
    }

    public boolean matches(CallId other) {
        return isSameCall(other) && signature.matches(other.signature);
    }

    /** Returns a hash of the call's number and signature. */
    public long fingerprint() {
        return signature.fingerprint() * 0x9E3779B97F4A7C15L + number;
    }

    /** Words the error for two calls that should match, given their ranks in the whole group. */
    public static String disagreement(int rank, CallId call, int otherRank, CallId other) {
        if (otherRank < rank) {
            return disagreement(otherRank, other, rank, call);
        }
        long ahead = Math.abs(call.number - other.number);
        String cause =
                call.communicator != other.communicator
                        ? " on another communicator"
                        : ahead > 0 ? ", and one of them is " + ahead + " calls ahead" : "";
        return "Ranks disagree in round %s: rank %s called %s but rank %s called %s%s"
                .formatted(call.round, rank, call.signature, otherRank, other.signature, cause);
    }

    /** Words the error for a transfer whose two ends give different lengths. */
    public String lengthsDiffer(int sender, long sent, int receiver, long expected) {
        return countsDiffer(
                "rank %s sends %s elements but rank %s expects %s"
                        .formatted(sender, sent, receiver, expected));
    }

    public String countsDiffer(String how) {
        return "Ranks disagree in round %s on the counts of %s: %s"
                .formatted(round, signature, how);
    }

    @Override
    public String toString() {
        return signature + " in round " + round;
    }
}
