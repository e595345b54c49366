package io.flinkcollectives.internal.memory;

/** A peer gave up a call in shared memory. Only the hub's verdict says why. */
public final class PeerFailedException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    PeerFailedException() {
        super("A peer has failed");
    }
}
