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
        String cause =
                call.communicator != other.communicator
                        ? " on another communicator"
                        : call.number != other.number
                                ? ", and one of them is "
                                        + Math.abs(call.number - other.number)
                                        + " calls ahead"
                                : "";
        return "Ranks disagree in round "
                + call.round
                + ": rank "
                + rank
                + " called "
                + call.signature
                + " but rank "
                + otherRank
                + " called "
                + other.signature
                + cause;
    }

    /** Words the error for a transfer whose two ends give different lengths. */
    public String lengthsDiffer(int sender, long sent, int receiver, long expected) {
        return "Ranks disagree in round "
                + round
                + " on the counts of "
                + signature
                + ": rank "
                + sender
                + " sends "
                + sent
                + " elements but rank "
                + receiver
                + " expects "
                + expected
                + (sent == expected ? " in other blocks" : "");
    }

    @Override
    public String toString() {
        return signature + " in round " + round;
    }
}
