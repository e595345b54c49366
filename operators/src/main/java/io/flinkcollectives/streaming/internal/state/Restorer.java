package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.exchange.EvenSplit;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataOutputSerializer;
import org.jspecify.annotations.Nullable;

/**
 * Restores a group at any parallelism, rightly or not at all. Flink deals the old ranks' partitions
 * out in no useful order, so the ranks first pass each to its new owner, in an order-keeping way.
 */
public final class Restorer<IN, E> {
    /**
     * The job that restores.
     *
     * @param id a checkpoint of the same job is a failover, which keeps event time
     * @param keys how the input is partitioned, if by key
     * @param input null if the input had ended before the checkpoint
     * @param keyGroups the Rank's own number of key groups
     */
    public record Job<IN>(
            String id,
            Preparation<IN, ?, ?> preparation,
            boolean loops,
            @Nullable KeyPartitioning<IN> keys,
            EdgeMessage.@Nullable Opened input,
            int keyGroups) {}

    private final Job<IN> job;
    private final RankState<IN, E> state;
    private final RankFormat<E> format;
    private final GroupCommunicator whole;
    private final GroupCommunicator group;
    private final SerializerConfig serializers;
    private final RecordStore store;

    public Restorer(
            Job<IN> job,
            RankState<IN, E> state,
            RankFormat<E> format,
            GroupCommunicator communicator,
            SerializerConfig serializers,
            RecordStore store) {
        this.job = job;
        this.state = state;
        this.format = format;
        this.whole = communicator.whole();
        this.group = communicator.local();
        this.serializers = serializers;
        this.store = store;
    }

    /** All ranks, of both groups, call this together. */
    public void restore(List<StatePartition> dealt) throws Exception {
        int[] old = {
            dealt.isEmpty() ? 0 : dealt.get(0).size(), dealt.isEmpty() ? 0 : dealt.get(0).version()
        };
        group.allReduce(Buffer.of(old), Buffer.of(old), Ops.max());
        int oldSize = old[0];
        boolean rescaled = oldSize != group.size();
        List<RankFormat<E>.Saved> saved = new ArrayList<>();
        for (StatePartition partition :
                oldSize == 0 ? dealt : passToOwners(dealt, old[1], oldSize)) {
            saved.add(format.open(partition));
        }
        RankHeader header =
                oldSize == 0
                        ? RankHeader.of(format.contents(), PendingRounds.Position.START)
                        : rescaled ? broadcast(saved, owner(0, oldSize)) : saved.get(0).header;
        state.keys = keyLayout(header.keys(), rescaled);
        boolean keysMove =
                job.keys != null
                        && format.contents().onlySource() == Preparation.EVERY_SOURCE
                        && !job.preparation.isReduction()
                        && (rescaled
                                || !(header.keys().equals(state.keys)
                                        || header.keys().equals(KeyLayout.UNKNOWN)));

        // The other group may be new, or rescaled, and both must go on from one position.
        long[] agreed = {header.nextRound(), rescaled || keysMove ? 1 : 0};
        whole.allReduce(Buffer.of(agreed), Buffer.of(agreed), Ops.max());
        state.nextRound = agreed[0];
        boolean recut = agreed[1] == 1;
        PendingRounds.Position position = header.position();
        state.pending.restore(
                new PendingRounds.Position(
                        recut ? 0 : position.due(),
                        position.ended(),
                        header.job().equals(job.id) ? position.closedUpTo() : Long.MIN_VALUE));
        if (oldSize > 0) {
            restoreNamedStates(saved, header, oldSize);
            restoreRecords(saved, header, recut, keysMove);
            restoreLoop(header, rescaled);
        }
    }

    private KeyLayout keyLayout(KeyLayout before, boolean rescaled) {
        if (job.keys == null) {
            return KeyLayout.NONE;
        }
        if (job.input != null) {
            return new KeyLayout(job.input.parallelism(), job.input.maxParallelism());
        }
        return rescaled ? new KeyLayout(group.size(), job.keyGroups) : before;
    }

    private boolean onAll(boolean condition) {
        return group.allReduce(condition ? 1 : 0, Ops.min()) == 1;
    }

    private int owner(int oldRank, int oldSize) {
        int onlySource = format.contents().onlySource();
        boolean rootKeepsAll = onlySource != Preparation.EVERY_SOURCE && oldSize != group.size();
        return rootKeepsAll
                ? Math.min(onlySource, group.size() - 1)
                : (int) ((long) oldRank * group.size() / oldSize);
    }

    private <T> RecordExchange<T> allToAll(TypeInformation<T> type) {
        return new RecordExchange<>(group, type, serializers, store, Kind.ALL_TO_ALL, 0, null);
    }

    private Collection<StatePartition> passToOwners(
            List<StatePartition> dealt, int version, int oldSize) throws Exception {
        if (onAll(
                oldSize == group.size()
                        && dealt.size() == 1
                        && dealt.get(0).rank() == group.rank())) {
            return dealt;
        }
        List<Records<byte[]>> byOldRank =
                new ArrayList<>(Collections.nCopies(oldSize, Records.of(List.of())));
        dealt.forEach(partition -> byOldRank.set(partition.rank(), partition.blocks().peek()));
        Map<Integer, StatePartition> owned = new TreeMap<>();
        Function<Integer, StatePartition> empty =
                rank ->
                        new StatePartition(
                                version,
                                rank,
                                oldSize,
                                store.newLog(BytePrimitiveArraySerializer.INSTANCE));
        allToAll(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
                .run(
                        byOldRank,
                        (oldRank, block, index, count, slots) -> owner(oldRank, oldSize),
                        (oldRank, block) ->
                                owned.computeIfAbsent(oldRank, empty).blocks().add(block));
        dealt.forEach(partition -> partition.blocks().clear());
        return owned.values();
    }

    /** Gives every rank the header of old rank 0. */
    private RankHeader broadcast(List<RankFormat<E>.Saved> saved, int holder) throws IOException {
        DataOutputSerializer bytes = new DataOutputSerializer(64);
        if (group.rank() == holder) {
            saved.get(0).header.withoutRankState().write(bytes);
        }
        byte[] header =
                group.values(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
                        .broadcast(bytes.getCopyOfBuffer(), holder);
        return RankHeader.read(new DataInputDeserializer(requireNonNull(header)));
    }

    private void restoreNamedStates(List<RankFormat<E>.Saved> saved, RankHeader header, int oldSize)
            throws IOException {
        for (RankFormat<E>.Saved rank : saved) {
            state.rankState.restore(rank.header.rankState(), format.classLoader());
            checkState(
                    oldSize == group.size() || state.rankState.names().isEmpty(),
                    "The checkpoint holds the rankState %s of %s ranks, which cannot be given to %s"
                            + " ranks. Restore at parallelism %s.",
                    state.rankState.names(),
                    oldSize,
                    group.size(),
                    oldSize);
            checkState(
                    Arrays.equals(rank.header.loopState(), header.loopState()),
                    "The checkpoint holds a loop whose state differs between its %s ranks, and"
                            + " cannot be given to %s ranks. Restore at parallelism %s.",
                    oldSize,
                    group.size(),
                    oldSize);
        }
        state.groupState.restore(header.groupState(), format.classLoader());
        state.loopState.restore(header.loopState(), format.classLoader());
    }

    /** Where rounds are {@code recut}, the empty ones that stood in for a short rank go. */
    private void restoreRecords(
            List<RankFormat<E>.Saved> saved, RankHeader header, boolean recut, boolean keysMove)
            throws Exception {
        boolean folds = job.preparation.folder() != null;
        boolean foldsFollowKeys =
                !keysMove
                        || (requireNonNull(job.keys).onlyMerges(header.keys(), state.keys)
                                && state.keys.intakes() == group.size());
        MoveByKey<E> move =
                keysMove && !folds
                        ? new MoveByKey<>(
                                toRank(),
                                format.serializer(),
                                format.contents().rounds() == RoundRule.Type.UNTIL,
                                store)
                        : null;
        Segment.Sink<E> sink =
                (segment, entries) -> {
                    checkState(
                            !folds || foldsFollowKeys || segment.rounds() * segment.entries() == 0,
                            "The checkpoint holds what preAggregate has folded of keyed input,"
                                + " which cannot follow its keys. Restore at the old parallelism,"
                                + " or after keyBy at a divisor of it.");
                    if (segment.type() == Segment.Type.LOOPING) {
                        for (long i = 0; i < segment.entries(); i++) {
                            state.restoredLoop.add(entries.next());
                        }
                        return;
                    }
                    state.stamped |=
                            segment.rounds() > 0 && segment.stamp() != RecordBatch.NO_STAMP;
                    if (move != null) {
                        move.accept(segment, entries);
                    } else if (!recut
                            || segment.type() == Segment.Type.OPEN
                            || segment.entries() > 0) {
                        state.pending.restore(segment, entries);
                    }
                };
        for (RankFormat<E>.Saved rank : saved) {
            rank.readSegments(sink);
        }
        if (move != null) {
            move.exchange(
                    allToAll(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO), state.pending);
        }
    }

    /** For entries that are the input's own records. */
    @SuppressWarnings("unchecked")
    private ToIntFunction<E> toRank() {
        return (ToIntFunction<E>) requireNonNull(job.keys).toRank(state.keys, group.size());
    }

    private void restoreLoop(RankHeader header, boolean rescaled) throws Exception {
        Round<?> looping = header.looping();
        if (looping == null) {
            return;
        }
        checkState(
                job.loops,
                "The checkpoint holds a loop in the middle of its steps, but the job now has no"
                        + " iterate here. Restore the job as it was and stop it with --drain, or"
                        + " give the operator a new uid.");
        if (rescaled && job.keys == null) {
            // A loop reads its records in every step, so it pays to give each rank as many.
            long[] before = {0};
            long own = state.restoredLoop.size();
            group.exclusiveScan(Buffer.of(new long[] {own}), Buffer.of(before), Ops.sum());
            long total = group.allReduce(own, Ops.sum());
            moveLoop(
                    (round, entry, index, count, slots) ->
                            EvenSplit.of(before[0] + index, slots, total));
        } else if (rescaled && job.preparation.folder() == null) {
            ToIntFunction<E> toRank = toRank();
            moveLoop((round, entry, index, count, slots) -> toRank.applyAsInt(entry));
        }
        Records<E> records = state.restoredLoop.take(state.restoredLoop.size());
        state.looping =
                new Round<>(state.nextRound - 1, records, looping.stamp(), looping.window());
    }

    @SuppressWarnings("unchecked")
    private void moveLoop(RecordExchange.Router<E> router) throws Exception {
        RecordLog<E> before = state.restoredLoop;
        state.restoredLoop = before.sibling();
        allToAll((TypeInformation<E>) job.preparation.entryType())
                .run(
                        List.of(before.peek()),
                        router,
                        (round, entry) -> state.restoredLoop.add(entry));
        before.clear();
    }
}
