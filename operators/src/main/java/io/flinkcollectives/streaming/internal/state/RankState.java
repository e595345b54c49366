package io.flinkcollectives.streaming.internal.state;

import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.PendingRounds;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.storage.RecordLog;
import java.io.IOException;
import org.apache.flink.api.common.serialization.SerializerConfig;
import org.jspecify.annotations.Nullable;

/** All that a rank holds between rounds. {@link RankFormat} writes it. */
public final class RankState<IN, E> implements RecordBatch.RecordSink<IN> {
    public final PendingRounds<IN, E> pending;
    public final NamedStates groupState;
    public final NamedStates rankState;
    public final NamedStates loopState;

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
    public RankState(PendingRounds<IN, E> pending, RecordLog<E> log, SerializerConfig serializers) {
        this.pending = pending;
        this.restoredLoop = log;
        this.groupState = new NamedStates(serializers);
        this.rankState = new NamedStates(serializers);
        this.loopState = new NamedStates(serializers);
    }

    @Override
    public void add(IN record, long stamp, boolean marker) throws Exception {
        stamped |= stamp != RecordBatch.NO_STAMP;
        pending.add(record, stamp, marker);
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

    /** Returns all but the records, for a checkpoint that this {@code job} may fail over to. */
    public RankHeader header(Contents contents, String job) throws IOException {
        return new RankHeader(
                contents,
                job,
                keys,
                nextRound,
                looping,
                pending.position(),
                groupState.toBytes(),
                rankState.toBytes(),
                loopState.toBytes());
    }
}
