package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.jspecify.annotations.Nullable;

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
                                    : IntStream.range(reduction.cumulative ? 0 : rank + 1, size)
                                            .toArray();
            for (int destination : destinations) {
                out.open(destination, rank, PARTIAL, reduction.partialSerializer()).accept(partial);
            }
        }
        if (reduction.finishReadsRecords()) {
            Sink<T> own = out.open(rank, rank, OWN_RECORDS, reduction.recordSerializer());
            for (RecordIterator<T> rest = records.iterator(); rest.hasNext(); ) {
                own.accept(rest.next(), rest.stamp());
            }
        }
    }

    @Override
    public void receive(Inbox in, int rank, int size, SerializerConfig serializers, Emitter<R> out)
            throws Exception {
        reduction.open(serializers, size);
        M folded = null;
        for (M carry :
                reduction.cumulative ? in.carried(reduction.partialSerializer()) : List.<M>of()) {
            folded = carry;
        }
        boolean scans = reduction.kind == Kind.EXCLUSIVE_SCAN;
        folded = fold(folded, in, 0, scans ? rank : in.senders());
        M total =
                reduction.cumulative
                        ? fold(
                                reduction.copy(folded),
                                in,
                                scans ? rank : in.senders(),
                                in.senders())
                        : null;
        if (total != null) {
            in.carry(List.of(total), reduction.partialSerializer());
        }
        if (reduction.emitsOn(rank)) {
            reduction.begin(in.round(), null);
            reduction.finish(
                    out.following(
                            in.read(rank, OWN_RECORDS, reduction.recordSerializer()), in.stamp()),
                    folded,
                    rank,
                    size,
                    out);
        }
    }

    private @Nullable M fold(@Nullable M start, Inbox in, int fromSource, int toSource) {
        M folded = start;
        for (int source = fromSource; source < toSource; source++) {
            for (M partial : in.read(source, PARTIAL, reduction.partialSerializer())) {
                folded = reduction.combine(folded, partial);
            }
        }
        return folded;
    }
}
