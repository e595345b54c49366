package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;
import org.apache.flink.util.Collector;

/** reduce and allReduce for each key. Each rank's records were folded into blocks as they came. */
public final class KeyedReduction<K, A, R> extends ByKey<KeyTable<K, A>, K, A, Tuple2<K, R>> {
    private static final long serialVersionUID = 1L;

    private final KeyedFold<?, K, A> fold;
    private final FoldResult<A, R> result;
    private final boolean everywhere;
    private final boolean keysRepeat;

    /**
     * Makes a reduction. If {@code keysRepeat} in a round's blocks, each rank first merges them.
     */
    public KeyedReduction(
            KeyedFold<?, K, A> fold,
            FoldResult<A, R> result,
            boolean everywhere,
            boolean keysRepeat,
            boolean cumulative) {
        super(fold, KeyMerger.Yield.TOTALS, cumulative);
        this.fold = fold;
        this.result = result;
        this.everywhere = everywhere;
        this.keysRepeat = keysRepeat;
    }

    private void give(Records<KeyTable<K, A>> blocks, RecordStore store, FoldSink<K, A> out)
            throws IOException {
        KeyTable<K, A> table = null;
        boolean copies = false;
        for (KeyTable<K, A> block : blocks) {
            table =
                    keysRepeat
                            ? fold.merge(table, copies ? fold.serializer().copy(block) : block)
                            : block;
            if (!keysRepeat || table.heapBytes() > tableBytes(store)) {
                table.forEach(out);
                table = null;
                // Blocks on the heap would keep alive what their folds grow into, table after
                // table.
                copies = fold.grows();
            }
        }
        if (table != null) {
            table.forEach(out);
        }
    }

    private FoldSink<K, A> emittingTo(Collector<Tuple2<K, R>> out) {
        return (key, total) -> out.collect(Tuple2.of(key, result.of(total)));
    }

    @Override
    void run(
            List<Round<KeyTable<K, A>>> rounds,
            FoldExchange<K, A> exchange,
            RecordStore store,
            Emitter<Tuple2<K, R>> out)
            throws Exception {
        exchange.reduce(
                rounds.size(),
                (round, sink) -> give(rounds.get(round).records(), store, sink),
                everywhere,
                round -> {
                    out.stamp(rounds.get(round).stamp());
                    return emittingTo(out);
                });
    }

    @Override
    public boolean broadcasts() {
        return everywhere;
    }

    @Override
    public void send(
            Records<KeyTable<K, A>> blocks,
            int rank,
            int size,
            SerializerConfig serializers,
            Outbox out)
            throws IOException {
        open(serializers);
        List<BlockWriter<K, A>> writers =
                (everywhere ? IntStream.of(EVERYONE) : IntStream.range(0, size))
                        .mapToObj(to -> writerTo(IntStream.of(to), rank, size, out))
                        .toList();
        int keyGroups = out.keyGroups();
        give(
                blocks,
                out.store(),
                (key, folded) ->
                        writers.get(
                                        KeyGroupRangeAssignment.assignKeyToParallelOperator(
                                                key, keyGroups, writers.size()))
                                .add(key, folded));
        for (BlockWriter<K, A> writer : writers) {
            writer.flush();
        }
    }

    @Override
    public void receive(
            Inbox in, int rank, int size, SerializerConfig serializers, Emitter<Tuple2<K, R>> out)
            throws IOException {
        open(serializers);
        mergeReceived(in, foldsBySource -> emittingTo(out));
    }
}
