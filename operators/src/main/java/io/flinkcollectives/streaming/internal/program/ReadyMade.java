package io.flinkcollectives.streaming.internal.program;

import java.io.Serializable;

/** An operator that runs on either route. */
public interface ReadyMade<T, R> extends Serializable {
    Program<T, R> direct();

    Shuffled<T, R> shuffled();
}
