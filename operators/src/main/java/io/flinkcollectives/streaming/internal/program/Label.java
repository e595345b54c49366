package io.flinkcollectives.streaming.internal.program;

import java.io.Serializable;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/** Joins a result with the round that it belongs to. */
@FunctionalInterface
public interface Label<R, L> extends Serializable {
    L apply(long round, @Nullable TimeWindow window, R result);
}
