package io.flinkcollectives.internal.context;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;
import io.flinkcollectives.internal.call.Signature;

/**
 * What the end of a round checks: one rank's open requests, and its share of a checksum over all
 * calls, on all communicators. The shares of a call sum to zero if all its ranks made it alike.
 * This finds what no link shows: a message that was sent and buffered, and that nobody reads.
 */
public final class RoundCheck {
    /** The round that errors and logs name. */
    public long number;

    public int openRequests;
    private long balance;

    void enter(CallId id, Groups groups) {
        Signature signature = id.signature();
        long call = mix(id.communicator() + id.number());
        int share = groups.self() == 0 ? 1 - groups.total() : 1;
        if (groups.isInter() && signature.kind().isRooted()) {
            // The root's group mates know only that the call takes place.
            balance += share * call;
            share =
                    signature.root() < 0
                            ? 0
                            : signature.root() == groups.self() ? -groups.remote().length : 1;
        }
        balance += share * mix(call + signature.fingerprint());
    }

    public long balance() {
        return balance;
    }

    private static long mix(long value) {
        long spread = (value ^ value >>> 32) * 0x9E3779B97F4A7C15L;
        return spread ^ spread >>> 29;
    }
}
