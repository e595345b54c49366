package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.RankState;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Runs the rounds that are due, in batches on which all ranks agree. */
final class RoundRunner<IN, E, T, R> {
    private static final int MAX_BATCH = 4096;

    private final RankPlan<IN, E, T, R> plan;
    private final RankState<IN, E> state;
    private final GroupCommunicator communicator;
    private final Emitter<R> out;

    RoundRunner(
            RankPlan<IN, E, T, R> plan,
            RankState<IN, E> state,
            GroupCommunicator communicator,
            Emitter<R> out) {
        this.plan = plan;
        this.state = state;
        this.communicator = communicator;
        this.out = out;
    }

    /** Runs until nothing is due, or a loop stops for a moment. */
    void play(Cue.Run cue) throws Exception {
        state.pending.release(cue, communicator.whole());
        List<Round<E>> batch = state.looping == null ? nextBatch() : List.of(state.looping);
        for (; !batch.isEmpty(); batch = nextBatch()) {
            if (!plan.program()
                    .run(plan.preparation().apply(batch, communicator.rank()), out, cue.drain())) {
                state.looping = batch.get(0);
                return;
            }
            state.forgetRounds();
        }
    }

    private List<Round<E>> nextBatch() throws IOException {
        int[] size = {
            state.pending.batchSize(plan.program().loops() ? 1 : MAX_BATCH), state.stamped ? 0 : 1
        };
        if (size[0] == 0) {
            return List.of();
        }
        communicator.beginRound(state.nextRound);
        communicator.whole().allReduce(Buffer.of(size), Buffer.of(size), Ops.min());
        List<Round<E>> batch = new ArrayList<>(size[0]);
        while (batch.size() < size[0]) {
            batch.add(state.pending.take(state.nextRound++));
        }
        if (size[1] == 0 && plan.rule().type() != RoundRule.Type.EVENT_TIME) {
            agreeOnStamps(batch);
        }
        return batch;
    }

    /**
     * A round's output has the latest timestamp of any rank's records, unless that would be late.
     */
    private void agreeOnStamps(List<Round<E>> batch) {
        long[] stamps = batch.stream().mapToLong(Round::stamp).toArray();
        communicator.whole().allReduce(Buffer.of(stamps), Buffer.of(stamps), Ops.max());
        for (int i = 0; i < stamps.length; i++) {
            Round<E> round = batch.get(i);
            long stamp =
                    stamps[i] == RecordBatch.NO_STAMP || state.watermark == Long.MAX_VALUE
                            ? stamps[i]
                            : Math.max(stamps[i], state.watermark + 1);
            batch.set(i, new Round<>(round.number(), round.records(), stamp, round.window()));
        }
    }
}
