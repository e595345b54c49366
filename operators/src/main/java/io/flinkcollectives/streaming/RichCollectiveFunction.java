package io.flinkcollectives.streaming;

import org.apache.flink.api.common.functions.AbstractRichFunction;

/**
 * A {@link CollectiveFunction} with {@code open}, {@code close} and a runtime context.
 *
 * @param <IN> the type of the records
 * @param <OUT> the type of the results
 */
public abstract class RichCollectiveFunction<IN, OUT> extends AbstractRichFunction
        implements CollectiveFunction<IN, OUT> {
    private static final long serialVersionUID = 1L;
}
