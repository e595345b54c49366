package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.exchange.EvenSplit;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.pending.Preparation;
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
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeutils.base.array.BytePrimitiveArraySerializer;

/**
 * Restores a group at any parallelism. Flink deals the old ranks' shares out in no useful order, so
 * the ranks first pass each to its new owner, in an order-keeping way.
 */
public final class Restorer<IN, E> {
    private final RankState<IN, E> state;
    private final GroupCommunicator group;
    private final SerializerConfig serializers;
    private final RecordStore store;
    private final int onlySource;

    public Restorer(
            RankState<IN, E> state,
            GroupCommunicator group,
            SerializerConfig serializers,
            RecordStore store,
            int onlySource) {
        this.state = state;
        this.group = group;
        this.serializers = serializers;
        this.store = store;
        this.onlySource = onlySource;
    }

    /** All ranks of the group call this together. */
    public void restore(List<StatePartition> dealt) throws Exception {
        int oldSize = group.allReduce(dealt.isEmpty() ? 0 : dealt.get(0).size(), Ops.max());
        if (oldSize == 0) {
            return;
        }
        boolean rescaled = oldSize != group.size();
        boolean inPlace = !rescaled && dealt.size() == 1 && dealt.get(0).rank() == group.rank();
        List<RankState.Parts> parts = new ArrayList<>();
        for (RecordLog<byte[]> blocks :
                onAll(inPlace) ? List.of(dealt.get(0).blocks()) : passToOwners(dealt, oldSize)) {
            parts.add(state.read(blocks));
        }
        for (RankState.Parts part : parts) {
            state.rankState.restore(part.rank(), state.classLoader);
        }
        checkState(
                !rescaled || state.rankState.names().isEmpty(),
                "The checkpoint holds the rankState %s of %s ranks, which cannot be given to %s"
                        + " ranks. Restore at parallelism %s.",
                state.rankState.names(),
                oldSize,
                group.size(),
                oldSize);
        if (rescaled) {
            spreadWhatIsEqual(parts, owner(0, oldSize));
        } else {
            state.loopState.restore(parts.get(0).loop(), state.classLoader);
        }
        state.pending.restored();
        if (state.looping != null) {
            if (rescaled) {
                balanceLoop();
            }
            state.looping = state.looping.with(state.restoredLoop.take(state.restoredLoop.size()));
        }
    }

    private boolean onAll(boolean condition) {
        return group.allReduce(condition ? 1 : 0, Ops.min()) == 1;
    }

    private int owner(int oldRank, int oldSize) {
        boolean rootKeepsAll = onlySource != Preparation.EVERY_SOURCE && oldSize != group.size();
        return rootKeepsAll
                ? Math.min(onlySource, group.size() - 1)
                : (int) ((long) oldRank * group.size() / oldSize);
    }

    private Collection<RecordLog<byte[]>> passToOwners(List<StatePartition> dealt, int oldSize)
            throws Exception {
        List<Records<byte[]>> byOldRank =
                new ArrayList<>(Collections.nCopies(oldSize, Records.of(List.of())));
        dealt.forEach(share -> byOldRank.set(share.rank(), share.blocks().peek()));
        Map<Integer, RecordLog<byte[]>> owned = new TreeMap<>();
        new RecordExchange<>(
                        group,
                        PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
                        serializers,
                        store,
                        Kind.ALL_TO_ALL,
                        0,
                        null)
                .run(
                        byOldRank,
                        (oldRank, block, index, count, slots) -> owner(oldRank, oldSize),
                        (oldRank, block) ->
                                owned.computeIfAbsent(
                                                oldRank,
                                                key ->
                                                        store.newLog(
                                                                BytePrimitiveArraySerializer
                                                                        .INSTANCE))
                                        .add(block));
        dealt.forEach(share -> share.blocks().clear());
        return owned.values();
    }

    /** A loop's state goes on only if all old ranks had the same; else the loop starts again. */
    private void spreadWhatIsEqual(List<RankState.Parts> parts, int holder) throws IOException {
        Communicator.Values<byte[]> bytes =
                group.values(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);
        boolean holds = group.rank() == holder;
        state.readGroup(
                requireNonNull(bytes.broadcast(holds ? parts.get(0).group() : null, holder)));
        byte[] loop = requireNonNull(bytes.broadcast(holds ? parts.get(0).loop() : null, holder));
        if (onAll(parts.stream().allMatch(part -> Arrays.equals(part.loop(), loop)))) {
            state.loopState.restore(loop, state.classLoader);
        }
    }

    /** A loop reads its records in every step, so it pays to give each rank as many. */
    private void balanceLoop() throws Exception {
        RecordLog<E> uneven = state.restoredLoop;
        long[] before = {0};
        group.exclusiveScan(Buffer.of(new long[] {uneven.size()}), Buffer.of(before), Ops.sum());
        long total = group.allReduce(uneven.size(), Ops.sum());
        state.restoredLoop = uneven.sibling();
        new RecordExchange<>(group, state.entryType, serializers, store, Kind.ALL_TO_ALL, 0, null)
                .run(
                        List.of(uneven.peek()),
                        (round, entry, index, count, slots) ->
                                EvenSplit.of(before[0] + index, slots, total),
                        (round, entry) -> state.restoredLoop.add(entry));
        uneven.clear();
    }
}
