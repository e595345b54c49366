package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.checkpoint.StatePartition;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.core.memory.DataInputDeserializer;
import org.apache.flink.core.memory.DataInputView;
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
     * @param partitioning null if any rank may have any record
     * @param input null if the input had ended before the checkpoint
     * @param keyGroups the Rank's own number of key groups
     */
    public record Job<IN>(
            String id,
            Preparation<IN, ?, ?> preparation,
            boolean loops,
            @Nullable Partitioning<IN> partitioning,
            EdgeMessage.@Nullable Opened input,
            int keyGroups) {}

    private final Job<IN> job;
    private final RankState<IN, E> state;
    private final RankFormat<E> format;
    private final GroupCommunicator communicator;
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
        this.communicator = communicator;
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
            state.logState.restore(partition);
        }
        RankHeader header =
                oldSize == 0
                        ? RankHeader.of(format.contents(), 0, PendingRounds.Position.START)
                        : rescaled ? broadcast(saved, owner(0, oldSize)) : saved.get(0).header;
        if (oldSize > 0) {
            List<StatePartition> owned = saved.stream().map(rank -> rank.partition).toList();
            restoreNamedStates(owned, oldSize);
            EqualPieces sides = equalPieces(owned, Section.SIDE_INPUTS, oldSize);
            owned.forEach(partition -> partition.section(Section.SIDE_INPUTS).clear());
            state.sideState.restore(
                    sides.ofFirstRank(), header.looping() != null, format.classLoader());
            sides.clear();
        }
        new RecordRestorer<>(job, state, format, communicator, serializers, store)
                .restore(saved, header, oldSize);
    }

    private boolean onAll(boolean condition) {
        return group.allReduce(condition ? 1 : 0, Ops.min()) == 1;
    }

    private int owner(int oldRank, int oldSize) {
        int onlySource = format.contents().onlySource();
        boolean rootKeepsAll = onlySource != Preparation.EVERY_SOURCE && oldSize != group.size();
        return rootKeepsAll
                ? Math.min(onlySource, group.size() - 1)
                : Shares.owner(oldRank, oldSize, group.size());
    }

    private Collection<StatePartition> passToOwners(
            List<StatePartition> dealt, int version, int oldSize) throws Exception {
        if (onAll(
                oldSize == group.size()
                        && dealt.size() == 1
                        && dealt.get(0).rank() == group.rank())) {
            return dealt;
        }
        Map<Integer, StatePartition> owned = new TreeMap<>();
        Function<Integer, StatePartition> empty =
                rank ->
                        new StatePartition(
                                version, rank, oldSize, StatePartition.emptySections(store));
        for (Section section : Section.values()) {
            List<Records<byte[]>> byOldRank =
                    new ArrayList<>(Collections.nCopies(oldSize, Records.of(List.of())));
            dealt.forEach(
                    partition ->
                            byOldRank.set(partition.rank(), partition.section(section).peek()));
            exchange(Kind.ALL_TO_ALL, 0)
                    .run(
                            byOldRank,
                            (oldRank, piece, index, count, slots) -> owner(oldRank, oldSize),
                            (oldRank, piece) ->
                                    owned.computeIfAbsent(oldRank, empty)
                                            .section(section)
                                            .add(piece));
            dealt.forEach(partition -> partition.section(section).clear());
        }
        return owned.values();
    }

    private RecordExchange<byte[]> exchange(Kind kind, int root) {
        return new RecordExchange<>(
                group,
                PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO,
                serializers,
                store,
                kind,
                root,
                null);
    }

    /** Gives every rank the header of old rank 0. */
    private RankHeader broadcast(List<RankFormat<E>.Saved> saved, int holder) throws IOException {
        DataOutputSerializer bytes = new DataOutputSerializer(64);
        if (group.rank() == holder) {
            saved.get(0).header.write(bytes);
        }
        byte[] header =
                group.values(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO)
                        .broadcast(bytes.getCopyOfBuffer(), holder);
        return RankHeader.read(new DataInputDeserializer(requireNonNull(header)));
    }

    private void restoreNamedStates(List<StatePartition> owned, int oldSize) throws Exception {
        boolean rescaled = oldSize != group.size();
        EqualPieces groups = equalPieces(owned, Section.GROUP_STATE, oldSize);
        state.groupState.restore(
                rescaled
                        ? groups.ofFirstRank()
                        : groups.complete(owned.get(0).section(Section.GROUP_STATE).peek()),
                format.classLoader());
        groups.clear();
        inherit(state.rankState, owned, partition -> partition.read(Section.RANK_STATE));
        EqualPieces loops = equalPieces(owned, Section.LOOP_STATE, oldSize);
        Function<StatePartition, Records<byte[]>> loop =
                partition -> partition.section(Section.LOOP_STATE).peek();
        // One rank's state may be the whole of what several would share. Only the function knows.
        if (oldSize > 1
                && rescaled
                && onAll(owned.stream().map(loop).allMatch(loops::equalsFirstRank))) {
            state.loopState.restore(loops.ofFirstRank(), format.classLoader());
        } else {
            inherit(state.loopState, owned, loop.andThen(loops::complete));
        }
        loops.clear();
    }

    private EqualPieces equalPieces(List<StatePartition> owned, Section section, int oldSize)
            throws Exception {
        int holder = owner(0, oldSize);
        return new EqualPieces(
                group.rank() == holder
                        ? owned.get(0).section(section).peek()
                        : Records.of(List.of()),
                exchange(Kind.BROADCAST, holder),
                store);
    }

    private void inherit(
            NamedStates heir,
            List<StatePartition> owned,
            Function<StatePartition, DataInputView> saved)
            throws IOException {
        for (StatePartition partition : owned) {
            NamedStates old = heir.sibling();
            old.restore(saved.apply(partition), format.classLoader());
            Shares.inherit(heir, old, partition.rank(), partition.size());
        }
        Shares.settle(heir, group, format.classLoader());
    }
}
