package io.flinkcollectives.internal.communicator;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Signature;
import io.flinkcollectives.internal.call.Team;

/**
 * What the end of a round checks: one rank's open requests, and its share of a checksum over all
 * calls, on all communicators. The shares of a call sum to zero if all its ranks made it alike.
 * This finds what no link shows: a message that was sent and buffered, and that nobody reads.
 */
public final class RoundCheck {
    /** The round that errors and logs name. */
    long number;

    int openRequests;
    private long balance;

    void enter(CallId id, Team team) {
        Signature signature = id.signature();
        long call = mix(id.communicator() + id.number());
        int share = team.self() == 0 ? 1 - team.total() : 1;
        if (team.isInter() && signature.kind().isRooted()) {
            // The root's group mates know only that the call takes place.
            balance += share * call;
            share =
                    signature.root() < 0
                            ? 0
                            : signature.root() == team.self() ? -team.remote().length : 1;
        }
        balance += share * mix(call + signature.fingerprint());
    }

    long balance() {
        return balance;
    }

    private static long mix(long value) {
        long spread = (value ^ value >>> 32) * 0x9E3779B97F4A7C15L;
        return spread ^ spread >>> 29;
    }
}
