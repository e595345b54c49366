package io.flinkcollectives;

/**
 * An async call. Its buffers belong to the call until {@link #await} returns or {@link #test} says
 * true, and one of these must happen before the round ends. Both throw what the call threw.
 */
public interface Request {
    /** Tells whether the call has finished, without waiting. */
    boolean test();

    /** Waits for the call to finish. */
    void await();
}
