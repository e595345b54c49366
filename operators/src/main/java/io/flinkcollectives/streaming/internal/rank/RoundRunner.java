package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.internal.pending.FoldedRounds;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.RankState;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.Records;
import io.flinkcollectives.streaming.internal.task.OutputRoom;
import java.io.IOException;
import java.util.List;

/**
 * Runs the rounds that are due, in batches on which all ranks agree. It stops after a moment, or
 * when its output is full, so that a barrier never waits for a backlog.
 */
final class RoundRunner<IN, E, T, R> {
    private static final int MAX_BATCH = 16 << 10;
    static final long SLICE_NANOS = 25_000_000;

    /** A fast consumer makes room within this time. */
    private static final long PATIENCE_NANOS = 5_000_000;

    private final RankPlan<IN, E, T, R> plan;
    private final RankState<IN, E> state;
    private final GroupCommunicator communicator;
    private final Emitter<R> out;
    private final OutputRoom room;

    /** How many rounds this rank expects to run within a slice. */
    private int batchLimit = 1;

    private boolean ended;

    RoundRunner(
            RankPlan<IN, E, T, R> plan,
            RankState<IN, E> state,
            GroupCommunicator communicator,
            Emitter<R> out,
            OutputRoom room) {
        this.plan = plan;
        this.state = state;
        this.communicator = communicator;
        this.out = out;
        this.room = room;
    }

    /**
     * Runs at least one due round or step, if all ranks have room for results. No result is late
     * for the {@code watermark}.
     */
    void run(Cue.Run cue, long watermark) throws Exception {
        state.pending.release(cue, communicator.whole());
        if (!cue.awaitsSets()) {
            runSlice(cue, watermark);
        }
        if (cue.last() && !state.isUnfinished() && !ended) {
            ended = true;
            long stamp = watermark == Long.MIN_VALUE ? RecordIterator.NO_STAMP : watermark + 1;
            plan.program()
                    .endInput(
                            new Round<>(state.nextRound, Records.of(List.of()), stamp, null), out);
        }
    }

    /** Tells whether the last round has run. */
    boolean hasEnded() {
        return ended;
    }

    private void runSlice(Cue.Run cue, long watermark) throws Exception {
        boolean hasRoom =
                !state.isUnfinished() || state.looping != null || room.comesWithin(SLICE_NANOS);
        long start = System.nanoTime();
        List<Round<E>> batch =
                state.looping == null
                        ? nextBatch(hasRoom ? batchLimit : 0, watermark)
                        : List.of(state.looping);
        for (long before = start; !batch.isEmpty(); ) {
            if (!plan.program()
                    .run(plan.preparation().apply(batch, communicator.rank()), out, cue.drain())) {
                state.looping = batch.get(0);
                return;
            }
            state.forgetRounds();
            boolean full = !room.comesWithin(PATIENCE_NANOS);
            long now = System.nanoTime();
            resize(batch.size(), now - before, full);
            before = now;
            batch = nextBatch(!full && now - start < SLICE_NANOS ? batchLimit : 0, watermark);
        }
    }

    private void resize(int rounds, long nanos, boolean full) {
        if (nanos > SLICE_NANOS) {
            batchLimit = (int) Math.max(1, rounds * SLICE_NANOS / nanos);
        } else if (full) {
            batchLimit = Math.max(1, rounds / 2);
        } else if (rounds == batchLimit && nanos < SLICE_NANOS / 2 && !plan.program().loops()) {
            batchLimit = Math.min(MAX_BATCH, 2 * rounds);
        }
    }

    private List<Round<E>> nextBatch(int limit, long watermark) throws IOException {
        if (state.pending.dueRounds() == 0) {
            return List.of();
        }
        boolean stamped =
                state.stamped || (plan.rule().includesEmpty() && watermark > Long.MIN_VALUE);
        int[] size = {state.pending.batchSize(limit), stamped ? 0 : 1};
        communicator.beginRound(state.nextRound);
        communicator.whole().allReduce(Buffer.of(size), Buffer.of(size), Ops.min());
        List<Round<E>> batch = state.pending.take(state.nextRound, size[0]);
        state.nextRound += size[0];
        if (size[0] > 0 && size[1] == 0 && plan.rule().type() != RoundRule.Type.EVENT_TIME) {
            agreeOnStamps(batch, watermark);
        }
        return batch;
    }

    /**
     * A round's output has the latest timestamp of any rank's records, unless that would be late.
     */
    private void agreeOnStamps(List<Round<E>> batch, long watermark) {
        long[] stamps =
                batch instanceof FoldedRounds<E> folded
                        ? folded.stamps()
                        : batch.stream().mapToLong(Round::stamp).toArray();
        communicator.whole().allReduce(Buffer.of(stamps), Buffer.of(stamps), Ops.max());
        for (int i = 0; i < stamps.length; i++) {
            if ((stamps[i] != RecordIterator.NO_STAMP || plan.rule().includesEmpty())
                    && watermark < Long.MAX_VALUE) {
                stamps[i] = Math.max(stamps[i], watermark + 1);
            }
            if (!(batch instanceof FoldedRounds)) {
                Round<E> round = batch.get(i);
                batch.set(
                        i, new Round<>(round.number(), round.records(), stamps[i], round.window()));
            }
        }
    }
}
