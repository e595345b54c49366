package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.state.NamedStates;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.api.common.state.ValueStateDescriptor;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializerSnapshot;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.apache.flink.runtime.state.KeyGroupRangeAssignment;

/**
 * Brings the folds of a batch of rounds to their keys' owners, and results back, over the links.
 */
final class FoldExchange<K, A> {
    /** Gives away this rank's folds of a round. */
    @FunctionalInterface
    interface Contribution<K, A> {
        void give(int round, FoldSink<K, A> out) throws IOException;
    }

    private final KeyTableSerializer<K, A> serializer;
    private final RecordStore store;
    private final int rank;
    private final int size;
    private final int keyGroups;
    private final KeyMerger<K, A> merger;

    /** A parcel is a destination, a source and a block. */
    private final RecordExchange<Tuple3<Integer, Integer, KeyTable<K, A>>> allToAll;

    private final RecordExchange<Tuple3<Integer, Integer, KeyTable<K, A>>> allGather;
    private final RecordLog<Tuple3<Integer, Integer, KeyTable<K, A>>> outgoing;
    private final List<BlockWriter<K, A>> writers = new ArrayList<>();
    private final List<Records<Tuple3<Integer, Integer, KeyTable<K, A>>>> written =
            new ArrayList<>();
    private final RecordLog<KeyTable<K, A>> arrived;
    private final List<RecordLog<KeyTable<K, A>>> answers;
    private final IntQueue owners;

    /** All ranks call this together. */
    FoldExchange(
            KeyedFold<?, K, A> fold,
            KeyMerger.Yield yields,
            boolean cumulative,
            RankServices services,
            RuntimeContext task)
            throws Exception {
        GroupCommunicator communicator = services.communicator();
        serializer = fold.open(services.serializers());
        store = services.store();
        rank = communicator.rank();
        size = communicator.size();
        keyGroups = task.getTaskInfo().getMaxNumberOfParallelSubtasks();
        TypeInformation<Tuple3<Integer, Integer, KeyTable<K, A>>> parcels =
                Types.TUPLE(Types.INT, Types.INT, fold.type());
        allToAll =
                new RecordExchange<>(
                        communicator,
                        parcels,
                        services.serializers(),
                        store,
                        Kind.ALL_TO_ALL,
                        0,
                        null);
        allGather =
                new RecordExchange<>(
                        communicator,
                        parcels,
                        services.serializers(),
                        store,
                        Kind.ALL_GATHER,
                        0,
                        null);
        outgoing = store.newLog(parcels.createSerializer(services.serializers()));
        arrived = store.newLog(serializer);
        answers = Stream.generate(arrived::sibling).limit(size).toList();
        owners = new IntQueue(store);
        while (writers.size() < size) {
            int destination = writers.size();
            writers.add(
                    new BlockWriter<>(
                            serializer,
                            BlockWriter.blockBytes(store, size),
                            block -> outgoing.add(Tuple3.of(destination, rank, block))));
        }
        merger =
                new KeyMerger<>(
                        fold,
                        yields,
                        store,
                        cumulative ? restoreTotals(services, task.getUserCodeClassLoader()) : null);
    }

    /** The totals go to their owners anew, since the ranks or the key groups may have changed. */
    private KeyTotals<K, A> restoreTotals(RankServices services, ClassLoader classLoader)
            throws Exception {
        KeyTotals<K, A> totals = new KeyTotals<>(serializer, store);
        ValueState<byte[]> format =
                services.groupState()
                        .get(
                                new ValueStateDescriptor<>(
                                        "format of the totals",
                                        BytePrimitiveArraySerializer.INSTANCE));
        byte[] saved = format.value();
        if (saved != null) {
            TypeSerializerSnapshot<KeyTable<K, A>> snapshot =
                    TypeSerializerSnapshot.readVersionedSnapshot(
                            new DataInputDeserializer(saved), classLoader);
            NamedStates.checkCompatible(snapshot, serializer, "cumulative totals of byKey");
            KeyTableSerializer<K, A> old = (KeyTableSerializer<K, A>) snapshot.restoreSerializer();
            RecordLog<byte[]> restored = services.logState().restored();
            for (byte[] block : restored.peek()) {
                SortedRun.read(
                        block, old, (key, total) -> writers.get(ownerOf(key)).add(key, total));
            }
            restored.clear();
            endRound();
            send(allToAll, (round, parcel) -> parcel.f2.forEach(totals::put));
        }
        DataOutputSerializer bytes = new DataOutputSerializer(64);
        TypeSerializerSnapshot.writeVersionedSnapshot(bytes, serializer.snapshotConfiguration());
        format.update(bytes.getCopyOfBuffer());
        services.logState().keep(totals::logs);
        return totals;
    }

    private int ownerOf(K key) {
        return KeyGroupRangeAssignment.assignKeyToParallelOperator(key, keyGroups, size);
    }

    /** Passes each key's total to the sink of its round: on its owner, or on every rank. */
    void reduce(
            int rounds,
            Contribution<K, A> own,
            boolean everywhere,
            IntFunction<FoldSink<K, A>> sinks)
            throws Exception {
        Arrived[] byRound = toOwners(rounds, own, false);
        for (int round = 0; round < rounds; round++) {
            merge(byRound[round], everywhere ? writers.get(0)::add : sinks.apply(round));
            if (everywhere) {
                endRound();
            }
        }
        if (everywhere) {
            send(allGather, (round, parcel) -> parcel.f2.forEach(sinks.apply(round)));
        }
    }

    /** Returns an answer for each fold given, in order. They last until {@link #forgetAnswers}. */
    AnswerReader<K, A> answer(int rounds, Contribution<K, A> own) throws Exception {
        for (Arrived round : toOwners(rounds, own, true)) {
            int[] source = {0};
            merge(
                    round,
                    (key, answer) -> {
                        while (round.foldsBySource[source[0]] == 0) {
                            source[0]++;
                        }
                        round.foldsBySource[source[0]]--;
                        writers.get(source[0]).add(null, answer);
                    });
            endRound();
        }
        send(allToAll, (round, parcel) -> BlockWriter.addAsPage(parcel.f2, answers.get(parcel.f1)));
        return new AnswerReader<>(answers, new IntQueue.Reader(owners.take())::next);
    }

    void forgetAnswers() {
        answers.forEach(RecordLog::forgetTaken);
        owners.forgetTaken();
    }

    /** What an owner has got for one round. */
    private static final class Arrived {
        final long[] foldsBySource;
        long blocks;
        long bytes;

        Arrived(int sources) {
            foldsBySource = new long[sources];
        }
    }

    private Arrived[] toOwners(int rounds, Contribution<K, A> own, boolean expectsAnswers)
            throws Exception {
        Arrived[] byRound = new Arrived[rounds];
        for (int round = 0; round < rounds; round++) {
            byRound[round] = new Arrived(size);
            own.give(
                    round,
                    (key, fold) -> {
                        int owner = ownerOf(key);
                        writers.get(owner).add(key, fold);
                        if (expectsAnswers) {
                            owners.add(owner);
                        }
                    });
            endRound();
        }
        send(
                allToAll,
                (round, parcel) -> {
                    byRound[round].foldsBySource[parcel.f1] += parcel.f2.size();
                    byRound[round].blocks++;
                    byRound[round].bytes += parcel.f2.heapBytes();
                    arrived.add(parcel.f2);
                });
        return byRound;
    }

    private void merge(Arrived round, FoldSink<K, A> out) throws IOException {
        merger.merge(arrived.take(round.blocks), round.bytes, out);
        arrived.forgetTaken();
    }

    private void endRound() throws IOException {
        for (BlockWriter<K, A> writer : writers) {
            writer.flush();
        }
        written.add(outgoing.take(outgoing.size()));
    }

    private void send(
            RecordExchange<Tuple3<Integer, Integer, KeyTable<K, A>>> exchange,
            RecordExchange.Arrivals<Tuple3<Integer, Integer, KeyTable<K, A>>> sink)
            throws Exception {
        exchange.run(written, (round, parcel, index, count, slots) -> parcel.f0, sink);
        written.clear();
        outgoing.forgetTaken();
    }
}
