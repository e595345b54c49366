package io.flinkcollectives.streaming.internal.state;

import static java.util.Objects.requireNonNull;
import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.exchange.EvenSplit;
import io.flinkcollectives.streaming.internal.exchange.RecordExchange;
import io.flinkcollectives.streaming.internal.pending.Preparation;
import io.flinkcollectives.streaming.internal.pending.RecordFold;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.pending.Segment;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.RecordStore;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.List;
import java.util.function.ToIntFunction;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.jspecify.annotations.Nullable;

/**
 * Restores a group's pending rounds and the records of its loop, once each rank has its partitions.
 */
final class RecordRestorer<IN, E> {
    private final Restorer.Job<IN> job;
    private final RankState<IN, E> state;
    private final RankFormat<E> format;
    private final GroupCommunicator whole;
    private final GroupCommunicator group;
    private final SerializerConfig serializers;
    private final RecordStore store;
    private final RoundRule.Type type;

    RecordRestorer(
            Restorer.Job<IN> job,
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
        this.type = format.contents().rounds();
    }

    /** All ranks, of both groups, call this together. The old size of a new group is 0. */
    void restore(List<RankFormat<E>.Saved> saved, RankHeader header, int oldSize) throws Exception {
        boolean rescaled = oldSize != group.size();
        state.keys = keyLayout(header.keys(), rescaled);
        boolean placeMatters =
                job.partitioning() != null
                        && format.contents().onlySource() == Preparation.EVERY_SOURCE
                        && !job.preparation().isReduction();
        boolean keysMove =
                placeMatters
                        && (rescaled
                                || !(header.keys().equals(state.keys)
                                        || header.keys().equals(KeyLayout.UNKNOWN))
                                || (!header.job().equals(job.id()) && hasStrays(saved)));

        // The other group may be new, or rescaled, and both must go on from one position.
        int merged = rescaled ? -Math.floorDiv(-oldSize, group.size()) : 1;
        long[] agreed = {
            header.nextRound(),
            rescaled || keysMove ? 1 : 0,
            merged,
            type == RoundRule.Type.UNTIL ? 1 : 0
        };
        whole.allReduce(Buffer.of(agreed), Buffer.of(agreed), Ops.max());
        state.nextRound = agreed[0];
        boolean recut = agreed[1] == 1;
        long complete = recut ? completeRounds(saved, oldSize) : 0;
        state.pending.restore(header.position().restored(recut, header.job().equals(job.id())));

        String refusal = rescaled || keysMove ? refusal(header.keys(), keysMove, rescaled) : null;
        boolean byKey = keysMove && refusal == null && job.preparation().recordFold() == null;
        readSegments(saved, recut, complete, byKey, refusal);
        if (recut && (type == RoundRule.Type.COUNT || type == RoundRule.Type.UNTIL)) {
            keepDue(complete, agreed[3] == 1 ? 1 : agreed[2]);
        }
        restoreLoop(header.looping(), rescaled);
    }

    private KeyLayout keyLayout(KeyLayout before, boolean rescaled) {
        EdgeMessage.Opened input = job.input();
        if (job.partitioning() == null || job.partitioning().copies()) {
            return KeyLayout.NONE;
        }
        if (input != null) {
            return new KeyLayout(input.parallelism(), input.maxParallelism());
        }
        return rescaled ? new KeyLayout(group.size(), job.keyGroups()) : before;
    }

    /** Tells whether any rank has a record whose key now goes elsewhere: the key has changed. */
    private boolean hasStrays(List<RankFormat<E>.Saved> saved) throws IOException {
        if (job.preparation().recordFold() != null
                || state.keys.intakes() <= 0
                || !requireNonNull(job.partitioning()).hasOneKey()) {
            return false;
        }
        ToIntFunction<E> toRank = toRank();
        int[] strays = {0};
        for (RankFormat<E>.Saved rank : saved) {
            rank.peek(
                    (segment, entries) -> {
                        for (long left = segment.rounds() * segment.entries(); left > 0; left--) {
                            strays[0] |=
                                    toRank.applyAsInt(entries.next()) == group.rank()
                                                    || segment.phase() == Segment.Phase.LOOPING
                                            ? 0
                                            : 1;
                        }
                    });
        }
        return group.allReduce(strays[0], Ops.max()) == 1;
    }

    /** Says why entries cannot go where the job now needs them, if they cannot. */
    private @Nullable String refusal(KeyLayout before, boolean keysMove, boolean rescaled) {
        Partitioning<IN> partitioning = job.partitioning();
        if (partitioning != null && partitioning.copies()) {
            return rescaled && format.contents().onlySource() == Preparation.EVERY_SOURCE
                    ? "pending records of a broadcast input, of which every rank has its own copy."
                            + " Restore at the old parallelism, with setParallelism on the"
                            + " collective's result."
                    : null;
        }
        boolean foldsFollow =
                !keysMove
                        || job.preparation().recordFold() == null
                        || (requireNonNull(partitioning).onlyMerges(before, state.keys)
                                && state.keys.intakes() == group.size());
        return foldsFollow
                ? null
                : "what preAggregate has folded of keyed input, which cannot follow its keys."
                        + " Restore at the old parallelism, or after keyBy at a divisor of it, with"
                        + " setParallelism on the collective's result.";
    }

    /** Returns how many count or marker rounds every old rank had closed. */
    private long completeRounds(List<RankFormat<E>.Saved> saved, int oldSize) throws IOException {
        if (type != RoundRule.Type.COUNT && type != RoundRule.Type.UNTIL) {
            return 0;
        }
        long least = oldSize == 0 ? 0 : Long.MAX_VALUE;
        for (RankFormat<E>.Saved rank : saved) {
            least = Math.min(least, rank.closedRounds());
        }
        return whole.allReduce(least, Ops.min());
    }

    /** Where rounds are {@code recut}, the empty ones that stood in for a short rank go. */
    private void readSegments(
            List<RankFormat<E>.Saved> saved,
            boolean recut,
            long complete,
            boolean byKey,
            @Nullable String refusal)
            throws Exception {
        boolean markers = recut && type == RoundRule.Type.UNTIL;
        Regrouping<E> regrouping =
                byKey || markers
                        ? new Regrouping<>(
                                byKey ? toRank() : entry -> group.rank(),
                                format.serializer(),
                                markers,
                                markers ? complete : 0,
                                store)
                        : null;
        Segment.SegmentSink<E> sink =
                (segment, entries) -> {
                    checkState(
                            refusal == null || segment.rounds() * segment.entries() == 0,
                            "The checkpoint holds %s",
                            refusal);
                    if (segment.phase() == Segment.Phase.LOOPING) {
                        for (long i = 0; i < segment.entries(); i++) {
                            state.restoredLoop.add(entries.next(), entries.stamp());
                        }
                        return;
                    }
                    state.stamped |=
                            segment.rounds() > 0 && segment.stamp() != RecordIterator.NO_STAMP;
                    if (regrouping != null) {
                        regrouping.accept(segment, entries);
                    } else if (!recut
                            || segment.phase() == Segment.Phase.OPEN
                            || segment.window() != null
                            || segment.entries() > 0) {
                        state.pending.restore(segment, entries);
                    }
                };
        for (RankFormat<E>.Saved rank : saved) {
            rank.readSegments(sink);
            if (regrouping != null) {
                regrouping.endOfRank();
            }
        }
        if (regrouping != null) {
            regrouping.exchange(
                    allToAll(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO), state.pending);
        }
    }

    /**
     * What was complete must not wait for more input, though a new rank has none of it. Where so
     * many old ranks are {@code merged}, their count rounds are that many times more.
     */
    private void keepDue(long complete, long merged) throws IOException {
        long due = state.pending.dueRounds();
        long most = whole.allReduce(due + state.pending.waitingRounds(), Ops.max());
        state.pending.makeDue(Math.min(most, complete * merged) - due);
    }

    /** For entries that are the input's own records. */
    @SuppressWarnings("unchecked")
    private ToIntFunction<E> toRank() {
        return (ToIntFunction<E>)
                requireNonNull(job.partitioning()).toRank(state.keys, group.size());
    }

    private <T> RecordExchange<T> allToAll(TypeInformation<T> entries) {
        return new RecordExchange<>(group, entries, serializers, store, Kind.ALL_TO_ALL, 0, null);
    }

    private void restoreLoop(@Nullable Round<?> looping, boolean rescaled) throws Exception {
        if (looping == null) {
            return;
        }
        checkState(
                job.loops(),
                "The checkpoint holds a loop in the middle of its steps, but the job now has no"
                        + " iterate here. Restore the job as it was and stop it with --drain, or"
                        + " give the operator a new uid.");
        if (job.preparation().recordFold() != null) {
            mergeLoopFolds();
        } else if (rescaled && state.keys.equals(KeyLayout.NONE)) {
            // A loop reads its records in every step, so it pays to give each rank as many.
            long[] before = {0};
            long own = state.restoredLoop.size();
            group.exclusiveScan(Buffer.of(new long[] {own}), Buffer.of(before), Ops.sum());
            long total = group.allReduce(own, Ops.sum());
            moveLoop(
                    (round, entry, index, count, slots) ->
                            EvenSplit.of(before[0] + index, slots, total));
        } else if (rescaled) {
            ToIntFunction<E> toRank = toRank();
            moveLoop((round, entry, index, count, slots) -> toRank.applyAsInt(entry));
        }
        Records<E> records = state.restoredLoop.take(state.restoredLoop.size());
        state.looping =
                new Round<>(state.nextRound - 1, records, looping.stamp(), looping.window());
    }

    /** After preAggregate a rank has at most one record. */
    @SuppressWarnings("unchecked")
    private void mergeLoopFolds() throws IOException {
        RecordFold<IN, E> fold = (RecordFold<IN, E>) requireNonNull(job.preparation().recordFold());
        E merged = null;
        for (E entry : state.restoredLoop.peek()) {
            merged = fold.merge(merged, entry);
        }
        state.restoredLoop.clear();
        if (merged != null) {
            state.restoredLoop.add(merged);
        }
    }

    @SuppressWarnings("unchecked")
    private void moveLoop(RecordExchange.Router<E> router) throws Exception {
        RecordLog<E> before = state.restoredLoop;
        state.restoredLoop = before.sibling();
        allToAll((TypeInformation<E>) job.preparation().entryType())
                .run(
                        List.of(before.peek()),
                        true,
                        router,
                        new RecordExchange.Arrivals<>() {
                            private long own;

                            @Override
                            public void stamp(int round, long stamp) {
                                own = stamp;
                            }

                            @Override
                            public void accept(int round, E entry) throws IOException {
                                state.restoredLoop.add(entry, own);
                            }
                        });
        before.clear();
    }
}
