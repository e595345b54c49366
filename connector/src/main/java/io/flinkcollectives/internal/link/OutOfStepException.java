package io.flinkcollectives.internal.link;

import io.flinkcollectives.CollectiveException;

/** A message of another call came. Only the hub can see at which call the ranks parted. */
public final class OutOfStepException extends CollectiveException {
    private static final long serialVersionUID = 1L;

    OutOfStepException(String message) {
        super(message);
    }
}
