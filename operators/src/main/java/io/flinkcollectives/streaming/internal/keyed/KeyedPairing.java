package io.flinkcollectives.streaming.internal.keyed;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.program.ReadyMade;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.jspecify.annotations.Nullable;

/**
 * withAggregate and scan, which read a rank's records twice. The first pass folds them into a
 * table, or several in turn if one would not fit, and notes each record's index there. The owners
 * answer each fold with a total or a prefix. The second pass finds these by the indexes, and needs
 * no key.
 *
 * @param <T> the type of the records
 * @param <K> the type of the keys
 * @param <A> the type of the folds
 * @param <V> the type of a fold's result
 * @param <R> the type of what is emitted
 */
public final class KeyedPairing<T, K, A, V, R> extends ByKey<T, K, A, R> {
    private static final long serialVersionUID = 1L;

    /** Stands among the indexes before each table's first. */
    private static final int NEW_TABLE = -1;

    private static final int RECORDS = 1;
    private static final int INDEXES = 2;

    /** Makes what is emitted for a record. */
    @FunctionalInterface
    public interface Pair<T, V, R> extends Serializable {
        R of(T record, @Nullable V result);
    }

    private final KeyedFold<T, K, A> fold;
    private final TypeInformation<T> recordType;
    private final FoldResult<A, V> result;
    private final Pair<T, V, R> pair;

    /** Null for a scan, which has a new result for each record. */
    private final @Nullable TypeInformation<V> sharedType;

    private transient @Nullable TypeSerializer<T> recordSerializer;
    private transient @Nullable TypeSerializer<V> sharedSerializer;
    private transient @Nullable IntQueue indexes;
    private transient @Nullable KeyTableSerializer<K, V> resultSerializer;

    private KeyedPairing(
            KeyedFold<T, K, A> fold,
            TypeInformation<T> recordType,
            FoldResult<A, V> result,
            Pair<T, V, R> pair,
            @Nullable TypeInformation<V> sharedType,
            boolean cumulative) {
        super(
                fold,
                sharedType == null
                        ? KeyMerger.Yield.PREFIX_FOR_EACH
                        : KeyMerger.Yield.TOTAL_FOR_EACH,
                cumulative);
        this.fold = fold;
        this.recordType = recordType;
        this.result = result;
        this.pair = pair;
        this.sharedType = sharedType;
    }

    public static <T, K, A, V> ReadyMade<T, Tuple2<T, V>> withAggregate(
            KeyedFold<T, K, A> fold,
            TypeInformation<T> recordType,
            FoldResult<A, V> result,
            TypeInformation<V> resultType,
            boolean cumulative) {
        return new KeyedPairing<>(fold, recordType, result, Tuple2::of, resultType, cumulative);
    }

    public static <T, K, A, V, R> ReadyMade<T, R> scan(
            KeyedFold<T, K, A> fold,
            TypeInformation<T> recordType,
            FoldResult<A, V> result,
            Pair<T, V, R> pair,
            boolean cumulative) {
        return new KeyedPairing<>(fold, recordType, result, pair, null, cumulative);
    }

    @Override
    void open(SerializerConfig serializers) {
        super.open(serializers);
        recordSerializer = recordType.createSerializer(serializers).duplicate();
        sharedSerializer =
                sharedType == null ? null : sharedType.createSerializer(serializers).duplicate();
        resultSerializer =
                sharedSerializer == null
                        ? null
                        : new KeyTableSerializer<>(fold.serializer().keys, sharedSerializer);
    }

    /** A fold may keep and change what it is given. */
    private T copy(T record) {
        return record == null ? record : requireNonNull(recordSerializer).copy(record);
    }

    private T nextCopy(RecordIterator<T> records) {
        T record = records.next();
        return records.isCopy() ? record : copy(record);
    }

    private IntQueue indexes(RecordStore store) {
        if (indexes == null) {
            indexes = new IntQueue(store);
        }
        return indexes;
    }

    private void give(Records<T> records, RecordStore store, FoldSink<K, A> out)
            throws IOException {
        IntQueue noted = indexes(store);
        for (RecordIterator<T> rest = records.iterator(); rest.hasNext(); ) {
            KeyTable<K, A> table = new KeyTable<>(4);
            long room = tableBytes(store);
            noted.add(NEW_TABLE);
            do {
                if (table.isLarge()) {
                    addBatch(rest, table, noted);
                } else {
                    T record = nextCopy(rest);
                    noted.add(fold.addTo(table, fold.keyOf(record), record));
                }
            } while (rest.hasNext() && table.heapBytes() <= room);
            table.forEach(out);
        }
    }

    private void addBatch(RecordIterator<T> rest, KeyTable<K, A> table, IntQueue noted)
            throws IOException {
        Object[] batch = new Object[KeyTable.BATCH];
        int count = 0;
        while (count < batch.length && rest.hasNext()) {
            batch[count++] = nextCopy(rest);
        }
        int[] found = new int[count];
        fold.addAll(table, batch, count, found);
        for (int index : found) {
            noted.add(index);
        }
    }

    private void emit(
            Iterable<T> records,
            IntQueue.Reader noted,
            Supplier<@Nullable A> answers,
            RecordStore store,
            Emitter<R> out)
            throws IOException {
        TypeSerializer<V> shared = sharedSerializer;
        if (shared == null) {
            emitPrefixes(records, noted, answers, new AnswerTable<>(fold.serializer(), store), out);
            return;
        }
        AnswerTable<V> results = new AnswerTable<>(requireNonNull(resultSerializer), store);
        for (T record : records) {
            int index = nextIndex(noted, results);
            if (index == results.held().size()) {
                results.add(result.of(answers.get()));
            }
            V value = results.get(index);
            // What comes after us may change it.
            out.collect(pair.of(record, value == null ? value : shared.copy(value)));
        }
        results.clear();
    }

    private void emitPrefixes(
            Iterable<T> records,
            IntQueue.Reader noted,
            Supplier<@Nullable A> answers,
            AnswerTable<A> prefixes,
            Emitter<R> out)
            throws IOException {
        for (T record : records) {
            int index = nextIndex(noted, prefixes);
            if (index == prefixes.held().size()) {
                prefixes.add(answers.get());
            }
            A prefix = fold.ofKey.add(prefixes.get(index), copy(record));
            prefixes.set(index, prefix);
            out.collect(pair.of(record, result.of(fold.serializer().copyFold(prefix))));
        }
        prefixes.clear();
    }

    private static int nextIndex(IntQueue.Reader noted, AnswerTable<?> answers) {
        int index = noted.nextIn(answers.held());
        if (index != NEW_TABLE) {
            return index;
        }
        answers.clear();
        return noted.next();
    }

    @Override
    void run(List<Round<T>> rounds, FoldExchange<K, A> exchange, RecordStore store, Emitter<R> out)
            throws Exception {
        AnswerReader<K, A> answers =
                exchange.answer(
                        rounds.size(),
                        (round, sink) -> give(rounds.get(round).records(), store, sink));
        IntQueue.Reader noted = new IntQueue.Reader(indexes(store).take());
        for (Round<T> round : rounds) {
            out.stamp(round.stamp());
            emit(out.following(round.records(), round.stamp()), noted, answers::next, store, out);
        }
        indexes(store).forgetTaken();
        exchange.forgetAnswers();
    }

    @Override
    public boolean broadcasts() {
        return false;
    }

    /** One edge has no way back, so each rank gets the folds of all that may matter to it. */
    @Override
    public void send(
            Records<T> records, int rank, int size, SerializerConfig serializers, Outbox out)
            throws IOException {
        open(serializers);
        BlockWriter<K, A> folds =
                writerTo(
                        IntStream.range(sharedType == null && !cumulative ? rank : 0, size),
                        rank,
                        size,
                        out);
        give(records, out.store(), folds::add);
        folds.flush();
        Sink<int[]> noted = out.open(rank, rank, INDEXES, IntQueue.ARRAYS);
        for (int[] array : indexes(out.store()).take()) {
            noted.accept(array);
        }
        indexes(out.store()).forgetTaken();
        Sink<T> own = out.open(rank, rank, RECORDS, requireNonNull(recordSerializer));
        for (RecordIterator<T> rest = records.iterator(); rest.hasNext(); ) {
            own.accept(rest.next(), rest.stamp());
        }
    }

    @Override
    public void receive(Inbox in, int rank, int size, SerializerConfig serializers, Emitter<R> out)
            throws IOException {
        open(serializers);
        RecordLog<KeyTable<K, A>> answers = in.store().newLog(fold.serializer());
        BlockWriter<K, A> writer =
                new BlockWriter<>(
                        fold.serializer(), BlockWriter.blockBytes(in.store(), 1), answers::add);
        mergeReceived(
                in,
                foldsBySource -> {
                    long[] index = {-Arrays.stream(foldsBySource, 0, rank).sum()};
                    return (key, answer) -> {
                        if (index[0] >= 0 && index[0] < foldsBySource[rank]) {
                            writer.add(null, answer);
                        }
                        index[0]++;
                    };
                });
        writer.flush();
        AnswerReader<K, A> reader = new AnswerReader<>(List.of(answers), () -> 0);
        emit(
                out.following(in.read(rank, RECORDS, requireNonNull(recordSerializer)), in.stamp()),
                new IntQueue.Reader(in.read(rank, INDEXES, IntQueue.ARRAYS)),
                reader::next,
                in.store(),
                out);
        answers.forgetTaken();
    }
}
