package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.streaming.internal.storage.Records;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part of a round.
 *
 * @param stamp the latest timestamp of the records; once the ranks agree, that of the output
 */
public record Round<T>(long number, Records<T> records, long stamp, @Nullable TimeWindow window) {
    public <R> Round<R> with(Records<R> other) {
        return new Round<>(number, other, stamp, window);
    }
}
