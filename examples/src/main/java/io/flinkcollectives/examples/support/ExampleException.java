package io.flinkcollectives.examples.support;

import org.apache.flink.runtime.throwable.ThrowableAnnotation;
import org.apache.flink.runtime.throwable.ThrowableType;

/** Bad input or a wrong result. A restart would mend neither, so Flink attempts none. */
@ThrowableAnnotation(ThrowableType.NonRecoverableError)
public final class ExampleException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    public ExampleException(String message) {
        super(message);
    }
}
