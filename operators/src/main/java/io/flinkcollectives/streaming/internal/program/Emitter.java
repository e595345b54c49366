package io.flinkcollectives.streaming.internal.program;

import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** Where a program's results go. */
public interface Emitter<R> extends Collector<R> {
    /** Gives the results from now on this timestamp, or none. */
    void stamp(long timestamp);

    <X> void output(OutputTag<X> tag, X value);

    @Override
    default void close() {}
}
