package io.flinkcollectives.streaming.internal.keyed;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.program.ReadyMade;
import io.flinkcollectives.streaming.internal.program.Shuffled;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.util.function.ThrowingConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What the operators of {@code byKey} share, on both routes.
 *
 * @param <I> the type of what the operator reads
 * @param <K> the type of the keys
 * @param <A> the type of the folds
 * @param <R> the type of the results
 */
abstract class ByKey<I, K, A, R> implements ReadyMade<I, R>, Shuffled<I, R> {
    private static final long serialVersionUID = 1L;

    /** On the shuffle route, the slot of the blocks of folds. */
    static final int FOLDS = 0;

    private final KeyedFold<?, K, A> fold;
    private final KeyMerger.Yield yields;
    final boolean cumulative;

    ByKey(KeyedFold<?, K, A> fold, KeyMerger.Yield yields, boolean cumulative) {
        this.fold = fold;
        this.yields = yields;
        this.cumulative = cumulative;
    }

    /** Runs a batch of rounds on the direct route. */
    abstract void run(
            List<Round<I>> rounds, FoldExchange<K, A> exchange, RecordStore store, Emitter<R> out)
            throws Exception;

    /** Makes this operator's serializers. */
    void open(SerializerConfig serializers) {
        fold.open(serializers);
    }

    /** Returns how large a table may grow while a round runs. */
    static long tableBytes(RecordStore store) {
        return Math.min(RecordFold.MAX_DIVISIBLE_BYTES, store.share() / 2);
    }

    @Override
    public final Program<I, R> direct() {
        return new OverLinks<>(this);
    }

    @Override
    public final Shuffled<I, R> shuffled() {
        return this;
    }

    @Override
    public final int root() {
        return 0;
    }

    /** On the shuffle route, returns a writer whose blocks go to all these destinations. */
    final BlockWriter<K, A> writerTo(IntStream destinations, int rank, int size, Outbox out) {
        List<Shuffled.Sink<KeyTable<K, A>>> streams =
                destinations.mapToObj(to -> out.open(to, rank, FOLDS, fold.serializer())).toList();
        return new BlockWriter<>(
                fold.serializer(),
                BlockWriter.blockBytes(out.store(), size),
                block -> {
                    for (ThrowingConsumer<KeyTable<K, A>, IOException> stream : streams) {
                        stream.accept(block);
                    }
                });
    }

    /** On the shuffle route, merges what has been sent. The sink is told each source's count. */
    final void mergeReceived(Inbox in, Function<long[], FoldSink<K, A>> sink) throws IOException {
        KeyTableSerializer<K, A> serializer = fold.serializer();
        KeyTotals<K, A> totals = cumulative ? new KeyTotals<>(serializer, in.store()) : null;
        if (totals != null) {
            for (byte[] block : in.carried(BytePrimitiveArraySerializer.INSTANCE)) {
                SortedRun.read(block, serializer, totals::put);
            }
        }
        RecordLog<KeyTable<K, A>> blocks = in.store().newLog(serializer);
        long[] foldsBySource = new long[in.senders()];
        for (int source = 0; source < foldsBySource.length; source++) {
            for (KeyTable<K, A> block : in.read(source, FOLDS, serializer)) {
                foldsBySource[source] += block.size();
                blocks.add(block);
            }
        }
        long bytes = blocks.bytes();
        new KeyMerger<>(fold, yields, in.store(), totals)
                .merge(blocks.take(blocks.size()), bytes, sink.apply(foldsBySource));
        blocks.forgetTaken();
        if (totals != null) {
            List<RecordLog<byte[]>> logs = totals.logs();
            in.carry(
                    Records.concat(logs.stream().map(RecordLog::peek).toList()),
                    BytePrimitiveArraySerializer.INSTANCE);
            logs.forEach(RecordLog::clear);
        }
    }

    private static final class OverLinks<I, K, A, R> implements Program<I, R> {
        private static final long serialVersionUID = 1L;

        private final ByKey<I, K, A, R> operator;
        private transient @Nullable RuntimeContext task;
        private transient @Nullable RecordStore store;
        private transient @Nullable FoldExchange<K, A> exchange;

        OverLinks(ByKey<I, K, A, R> operator) {
            this.operator = operator;
        }

        @Override
        public void open(RuntimeContext context) {
            task = context;
        }

        @Override
        public boolean keepsStamps() {
            return operator.yields != KeyMerger.Yield.TOTALS;
        }

        @Override
        public boolean packsRecords() {
            return keepsStamps();
        }

        @Override
        public void join(RankServices services) throws Exception {
            operator.open(services.serializers());
            store = services.store();
            exchange =
                    new FoldExchange<>(
                            operator.fold,
                            operator.yields,
                            operator.cumulative,
                            services,
                            requireNonNull(task));
        }

        @Override
        public boolean run(List<Round<I>> rounds, Emitter<R> out, boolean drain) throws Exception {
            operator.run(rounds, requireNonNull(exchange), requireNonNull(store), out);
            return true;
        }

        @Override
        public void close() {
            exchange = null;
        }
    }
}
