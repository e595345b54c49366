package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.util.Collector;
import org.apache.flink.util.function.ThrowingConsumer;

/** Sends each partial value to the ranks that need it, which fold them in rank order. */
final class ShuffledReduction<T, M, R> implements Shuffled<T, R> {
    private static final long serialVersionUID = 1L;
    private static final int PARTIAL = 0;
    private static final int OWN_RECORDS = 1;

    private final Reduction<T, M, R> reduction;

    ShuffledReduction(Reduction<T, M, R> reduction) {
        this.reduction = reduction;
    }

    @Override
    public int root() {
        return reduction.root;
    }

    @Override
    public boolean broadcasts() {
        return reduction.kind == Kind.ALL_REDUCE;
    }

    @Override
    public void send(
            Records<T> records, int rank, int size, SerializerConfig serializers, Outbox out)
            throws Exception {
        reduction.open(serializers, size);
        M partial = reduction.prepare(records);
        if (partial != null) {
            int[] destinations =
                    broadcasts()
                            ? new int[] {EVERYONE}
                            : reduction.kind == Kind.REDUCE
                                    ? new int[] {reduction.root}
                                    : IntStream.range(rank + 1, size).toArray();
            for (int destination : destinations) {
                out.open(destination, rank, PARTIAL, reduction.partialSerializer()).accept(partial);
            }
        }
        if (reduction.finishReadsRecords()) {
            ThrowingConsumer<T, IOException> own =
                    out.open(rank, rank, OWN_RECORDS, reduction.recordSerializer());
            for (T record : records) {
                own.accept(record);
            }
        }
    }

    @Override
    public void receive(
            Inbox in, int rank, int size, SerializerConfig serializers, Collector<R> out)
            throws Exception {
        reduction.open(serializers, size);
        M folded = null;
        for (int source = 0; source < in.senders(); source++) {
            for (M partial : in.read(source, PARTIAL, reduction.partialSerializer())) {
                folded = reduction.combine(folded, partial);
            }
        }
        if (reduction.emitsOn(rank)) {
            reduction.finish(
                    in.read(rank, OWN_RECORDS, reduction.recordSerializer()),
                    folded,
                    rank,
                    size,
                    out);
        }
    }
}
