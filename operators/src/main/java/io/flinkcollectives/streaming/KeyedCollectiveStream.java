package io.flinkcollectives.streaming;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.internal.graph.GroupInput;
import io.flinkcollectives.streaming.internal.keyed.FoldResult;
import io.flinkcollectives.streaming.internal.keyed.KeyTable;
import io.flinkcollectives.streaming.internal.keyed.KeyedFold;
import io.flinkcollectives.streaming.internal.keyed.KeyedPairing;
import io.flinkcollectives.streaming.internal.keyed.KeyedReduction;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;

/**
 * A stream whose ranks meet in rounds, and fold the records of each key on their own. No record
 * moves, only a fold for each key and rank, so a frequent key costs no more than a rare one. A
 * key's records are folded in the order of round, rank and arrival. Keys that outgrow the heap
 * spill.
 *
 * <pre>{@code
 * Collectives.on(orders, Rounds.eventTime(Duration.ofMinutes(1)))
 *         .byKey(order -> order.tenant)
 *         .reduce(new Revenue());
 * }</pre>
 *
 * @param <K> the type of the keys
 * @param <T> the type of the records
 */
public final class KeyedCollectiveStream<K, T> {
    private final CollectiveStream<T> stream;
    private final KeySelector<T, K> key;
    private final TypeInformation<K> keyType;

    KeyedCollectiveStream(
            CollectiveStream<T> stream, KeySelector<T, K> key, TypeInformation<K> keyType) {
        this.stream = stream;
        this.key = stream.plain(key);
        // Flink's own check, with its own message. This adds nothing to the job.
        this.keyType =
                stream.group
                        .input()
                        .keyBy(new NeverSelected<>(), requireNonNull(keyType, "keyType"))
                        .getKeyType();
    }

    /** Returns a stream whose records all have one key. */
    static <T> KeyedCollectiveStream<Integer, T> whole(CollectiveStream<T> stream) {
        return new KeyedCollectiveStream<>(stream, record -> 0, Types.INT);
    }

    /** Makes each key's fold go on across rounds. A round still emits only the keys that it has. */
    public KeyedCollectiveStream<K, T> cumulative() {
        return new KeyedCollectiveStream<>(stream.cumulative(), key, keyType);
    }

    /** Emits each key of a round once with its fold, on the rank where {@code keyBy} sends it. */
    public SingleOutputStreamOperator<Tuple2<K, T>> reduce(ReduceFunction<T> op) {
        return reduction(false, fold(op), FoldResult.itself(), type());
    }

    /**
     * Emits each key of a round once with its aggregate, on the rank where {@code keyBy} sends it.
     */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<K, R>> reduce(
            AggregateFunction<T, ACC, R> function) {
        return reduce(function, stream.accumulatorType(function), stream.resultType(function));
    }

    /** As {@link #reduce(AggregateFunction)}, for types that Flink cannot infer. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<K, R>> reduce(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType) {
        return reduction(
                false, fold(function, accumulatorType), FoldResult.of(function), resultType);
    }

    /** Emits each key of a round with its fold, on every rank and in the same order. */
    public SingleOutputStreamOperator<Tuple2<K, T>> allReduce(ReduceFunction<T> op) {
        return reduction(true, fold(op), FoldResult.itself(), type());
    }

    /** Emits each key of a round with its aggregate, on every rank and in the same order. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<K, R>> allReduce(
            AggregateFunction<T, ACC, R> function) {
        return allReduce(function, stream.accumulatorType(function), stream.resultType(function));
    }

    /** As {@link #allReduce(AggregateFunction)}, for types that Flink cannot infer. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<K, R>> allReduce(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType) {
        return reduction(
                true, fold(function, accumulatorType), FoldResult.of(function), resultType);
    }

    /** Emits each record, on its own rank, with the fold of all ranks' records of its key. */
    public SingleOutputStreamOperator<Tuple2<T, T>> withAggregate(ReduceFunction<T> op) {
        return paired(fold(op), FoldResult.itself(), type());
    }

    /** Emits each record, on its own rank, with the aggregate of all ranks' records of its key. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> withAggregate(
            AggregateFunction<T, ACC, R> function) {
        return withAggregate(
                function, stream.accumulatorType(function), stream.resultType(function));
    }

    /** As {@link #withAggregate(AggregateFunction)}, for types that Flink cannot infer. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> withAggregate(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType) {
        return paired(fold(function, accumulatorType), FoldResult.of(function), resultType);
    }

    /** Emits for each record the fold of its key's records up to and with it. */
    @SuppressWarnings("NullAway") // The fold of null records is null.
    public SingleOutputStreamOperator<T> scan(ReduceFunction<T> op) {
        return CollectiveStream.readyMade(
                "scan by key",
                stream.group,
                KeyedPairing.scan(
                        fold(op),
                        type(),
                        FoldResult.itself(),
                        (T record, T folded) -> folded,
                        stream.cumulative),
                type());
    }

    /** Emits each record with the aggregate of its key's records up to and with it. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> scan(
            AggregateFunction<T, ACC, R> function) {
        return scan(function, stream.accumulatorType(function), stream.resultType(function));
    }

    /** As {@link #scan(AggregateFunction)}, for types that Flink cannot infer. */
    public <ACC, R> SingleOutputStreamOperator<Tuple2<T, R>> scan(
            AggregateFunction<T, ACC, R> function,
            TypeInformation<ACC> accumulatorType,
            TypeInformation<R> resultType) {
        return CollectiveStream.readyMade(
                "scan by key",
                stream.group,
                KeyedPairing.scan(
                        fold(function, accumulatorType),
                        type(),
                        FoldResult.of(function),
                        Tuple2::of,
                        stream.cumulative),
                Types.TUPLE(type(), resultType));
    }

    private <A, R> SingleOutputStreamOperator<Tuple2<K, R>> reduction(
            boolean everywhere,
            KeyedFold<T, K, A> fold,
            FoldResult<A, R> result,
            TypeInformation<R> resultType) {
        GroupInput<?, KeyTable<K, A>> folded = stream.group.fold(fold, fold.type());
        boolean keysRepeat = !folded.preparation().isReduction();
        return CollectiveStream.readyMade(
                everywhere ? "allReduce by key" : "reduce by key",
                folded,
                new KeyedReduction<>(fold, result, everywhere, keysRepeat, stream.cumulative),
                Types.TUPLE(keyType, resultType));
    }

    private <A, R> SingleOutputStreamOperator<Tuple2<T, R>> paired(
            KeyedFold<T, K, A> fold, FoldResult<A, R> result, TypeInformation<R> resultType) {
        return CollectiveStream.readyMade(
                "withAggregate",
                stream.group,
                KeyedPairing.withAggregate(fold, type(), result, resultType, stream.cumulative),
                Types.TUPLE(type(), resultType));
    }

    private KeyedFold<T, K, T> fold(ReduceFunction<T> op) {
        return fold(RecordFold.of(stream.plain(op)), type());
    }

    private <ACC> KeyedFold<T, K, ACC> fold(
            AggregateFunction<T, ACC, ?> function, TypeInformation<ACC> accumulatorType) {
        return fold(RecordFold.of(stream.plain(function)), accumulatorType);
    }

    private <A> KeyedFold<T, K, A> fold(RecordFold<T, A> ofKey, TypeInformation<A> foldType) {
        return new KeyedFold<>(
                key,
                keyType,
                ofKey,
                foldType,
                stream.group.environment().getConfig().getSerializerConfig());
    }

    private TypeInformation<T> type() {
        return stream.group.type();
    }

    private static final class NeverSelected<IN, K> implements KeySelector<IN, K> {
        private static final long serialVersionUID = 1L;

        @Override
        public K getKey(IN record) {
            throw new UnsupportedOperationException();
        }
    }
}
