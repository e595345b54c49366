package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.streaming.internal.checkpoint.FrozenState;
import io.flinkcollectives.streaming.internal.checkpoint.Section;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import io.flinkcollectives.streaming.internal.storage.SerializedRecords;
import java.io.IOException;
import java.util.List;
import java.util.function.LongConsumer;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.jspecify.annotations.Nullable;

/** All that a rank holds between rounds. {@link RankFormat} writes it. */
public final class RankState<IN, E> implements RecordBatch.RecordSink<IN> {
    public final PendingRounds<IN, E> pending;
    public final NamedStates groupState;
    public final NamedStates rankState;
    public final NamedStates loopState;

    public final LogState logState;
    public final SideState sideState;
    private final LongConsumer recordSizes;
    public long nextRound;

    /** Whether any record has had a timestamp. Without, the ranks need not agree on theirs. */
    public boolean stamped;

    /** The round that a loop has stopped in the middle of. */
    public @Nullable Round<E> looping;

    /** Holds the records of a looping round that came from a checkpoint. */
    RecordLog<E> restoredLoop;

    /** Which rank has which key's records. */
    KeyLayout keys = KeyLayout.NONE;

    /** Makes the empty state of a rank, whose entries will go to logs like the given one. */
    public RankState(
            PendingRounds<IN, E> pending,
            RecordLog<E> log,
            boolean folds,
            List<SideSpec<?>> sideInputs,
            SerializerConfig serializers) {
        this.recordSizes = folds ? bytes -> {} : log.estimator()::assume;
        this.pending = pending;
        this.restoredLoop = log;
        this.logState = new LogState(log.store());
        this.sideState = new SideState(sideInputs, log.store(), serializers);
        this.groupState = new NamedStates(serializers);
        this.rankState = new NamedStates(serializers);
        this.loopState = new NamedStates(serializers);
    }

    @Override
    public void add(IN record, long stamp, boolean marker) throws Exception {
        stamped |= stamp != RecordIterator.NO_STAMP;
        pending.add(record, stamp, marker);
    }

    @Override
    public void addSerialized(SerializedRecords records) throws IOException {
        stamped |= records.latestStamp() != RecordIterator.NO_STAMP;
        pending.addSerialized(records);
    }

    @Override
    public void follow(long watermark) {
        pending.follow(watermark);
    }

    @Override
    public void addAll(RecordBatch batch, long eachBytes) throws Exception {
        stamped |= batch.hasStamps();
        recordSizes.accept(eachBytes);
        pending.addAll(batch, eachBytes);
        recordSizes.accept(0);
    }

    public long roundsRun() {
        return looping == null ? nextRound : nextRound - 1;
    }

    /** Returns how many rounds are due or half done. */
    public long dueRounds() {
        return pending.dueRounds() + (looping == null ? 0 : 1);
    }

    /** Tells whether a round is due or half done. */
    public boolean isUnfinished() {
        return dueRounds() > 0;
    }

    /** Frees the records of the rounds that have run. */
    public void forgetRounds() {
        looping = null;
        pending.forgetTaken();
        restoredLoop.forgetTaken();
    }

    /** Begins a snapshot with what may be equal on all ranks. All call this together. */
    public void freezeTogether(FrozenState snapshot, Communicator group) throws IOException {
        EqualPieces.freeze(groupState, snapshot, Section.GROUP_STATE, group);
        EqualPieces.freeze(loopState, snapshot, Section.LOOP_STATE, group);
    }

    /** Stands in for {@link #freezeTogether} where the ranks cannot meet. */
    public void freezeAlone(FrozenState snapshot) throws IOException {
        groupState.write(snapshot.section(Section.GROUP_STATE).out());
        loopState.write(snapshot.section(Section.LOOP_STATE).out());
    }

    /** Completes a snapshot, which this {@code job} may fail over to. */
    public void freezeRest(FrozenState snapshot, RankFormat<E> format, String job)
            throws IOException {
        rankState.write(snapshot.section(Section.RANK_STATE).out());
        logState.freeze(snapshot);
        format.write(
                snapshot,
                new RankHeader(
                        format.contents(), job, keys, nextRound, looping, pending.position()),
                looping,
                pending);
    }
}
