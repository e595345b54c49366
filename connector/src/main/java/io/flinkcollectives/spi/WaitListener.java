package io.flinkcollectives.spi;

/** Hears when a thread waits for other ranks, beyond a brief spin. It must be quick. */
@FunctionalInterface
public interface WaitListener {
    WaitListener NONE = waiting -> {};

    /** Called on the waiting thread: with true as a wait starts, and with false as it ends. */
    void onWaiting(boolean waiting);
}
