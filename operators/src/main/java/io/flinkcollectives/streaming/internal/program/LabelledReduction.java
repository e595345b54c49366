package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.streaming.internal.storage.Records;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.streaming.api.windowing.windows.TimeWindow;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** A reduction whose results say which round they belong to. */
public final class LabelledReduction<T, M, R, L> extends Reduction<T, M, L> {
    private static final long serialVersionUID = 1L;

    private final Reduction<T, M, R> plain;
    private final Label<R, L> label;
    private transient long round;
    private transient @Nullable TimeWindow window;

    public LabelledReduction(Reduction<T, M, R> plain, Label<R, L> label) {
        super(
                plain.kind,
                plain.root,
                plain.op,
                plain.recordType,
                plain.partialType,
                plain.cumulative);
        this.plain = plain;
        this.label = label;
    }

    @Override
    void open(SerializerConfig serializers, int size) {
        super.open(serializers, size);
        plain.open(serializers, size);
    }

    @Override
    @Nullable M prepare(Records<T> records) throws Exception {
        return plain.prepare(records);
    }

    @Override
    void begin(long number, @Nullable TimeWindow bounds) {
        round = number;
        window = bounds;
    }

    @Override
    void finish(Iterable<T> records, @Nullable M folded, int rank, int size, Collector<L> out)
            throws Exception {
        plain.finish(
                records,
                folded,
                rank,
                size,
                new Collector<>() {
                    @Override
                    public void collect(R result) {
                        out.collect(label.apply(round, window, result));
                    }

                    @Override
                    public void close() {}
                });
    }
}
