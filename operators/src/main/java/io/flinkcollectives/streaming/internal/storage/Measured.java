package io.flinkcollectives.streaming.internal.storage;

/**
 * A value of ours that knows its size. It is a class, since that is the cheaper test for each
 * record.
 */
public abstract class Measured {
    /** Returns 0 if it does not know after all. */
    public abstract long heapBytes();
}
