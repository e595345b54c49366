package io.flinkcollectives;

import org.apache.flink.util.FlinkRuntimeException;

/** A collective call could not finish: ranks disagreed, a rank failed, or a link broke. */
public class CollectiveException extends FlinkRuntimeException {
    private static final long serialVersionUID = 1L;

    public CollectiveException(String message) {
        super(message);
    }

    public CollectiveException(String message, Throwable cause) {
        super(message, cause);
    }
}
