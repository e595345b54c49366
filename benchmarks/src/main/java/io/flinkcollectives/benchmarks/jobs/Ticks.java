package io.flinkcollectives.benchmarks.jobs;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.flink.api.connector.source.ReaderOutput;
import org.apache.flink.api.connector.source.SourceReader;
import org.apache.flink.api.connector.source.SourceReaderContext;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource;
import org.apache.flink.api.connector.source.lib.NumberSequenceSource.NumberSequenceSplit;
import org.apache.flink.core.io.InputStatus;

/** Counts from 0 on every subtask, as fast as it may. */
final class Ticks extends NumberSequenceSource {
    private static final long serialVersionUID = 1L;

    private final long count;

    Ticks(long count) {
        super(0, 0);
        this.count = count;
    }

    @Override
    public SourceReader<Long, NumberSequenceSplit> createReader(SourceReaderContext context) {
        return new SourceReader<>() {
            private long next;

            @Override
            public InputStatus pollNext(ReaderOutput<Long> output) {
                output.collect(next++);
                return next < count ? InputStatus.MORE_AVAILABLE : InputStatus.END_OF_INPUT;
            }

            @Override
            public CompletableFuture<Void> isAvailable() {
                return CompletableFuture.completedFuture(null);
            }

            @Override
            public List<NumberSequenceSplit> snapshotState(long checkpoint) {
                return List.of();
            }

            @Override
            public void start() {}

            @Override
            public void addSplits(List<NumberSequenceSplit> splits) {}

            @Override
            public void notifyNoMoreSplits() {}

            @Override
            public void close() {}
        };
    }
}
