package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.RankState;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;

/**
 * Emits a Rank's watermarks and idleness, behind the rounds that were due when they were cued, and
 * behind any rank's pending records if those keep their timestamps. This is not state: what comes
 * after a Rank begins event time afresh at every restore.
 */
final class OutputClock {
    private final Output<?> output;
    private final RankState<?, ?> state;
    private final boolean eventTime;
    private long emitted = Long.MIN_VALUE;
    private long passed = Long.MIN_VALUE;
    private long waiting = Long.MIN_VALUE;
    private long roundsBeforeWaiting;
    private boolean idle;

    /** A watermark that came before all records that are pending here. */
    private long beforePending = Long.MIN_VALUE;

    /** What that will be once the rounds up to the mark have run. */
    private long afterMark = Long.MIN_VALUE;

    private long mark = Long.MIN_VALUE;

    /**
     * How many rounds had begun when the records up to the mark had all been taken, if they have.
     */
    private long markTakenBy = Long.MAX_VALUE;

    private long loop = -1;
    private long earliestOfLoop;
    private long input = Long.MIN_VALUE;

    OutputClock(Output<?> output, RankState<?, ?> state, RoundRule rule) {
        this.output = output;
        this.state = state;
        this.eventTime = rule.type() == RoundRule.Type.EVENT_TIME;
    }

    long watermark() {
        return emitted;
    }

    /** Returns what a function is told. Only a window says which records a watermark is behind. */
    long watermarkOf(Round<?> round) {
        return eventTime ? Math.max(input, round.stamp()) : emitted;
    }

    void beforeRounds(Cue.Run cue) {
        // The input may have been active between two cues, and Flink drops an idle watermark.
        setIdle(idle && cue.idle() && !cue.last() && cue.watermark() == input);
        input = cue.last() ? Long.MAX_VALUE : cue.watermark();
    }

    /**
     * All ranks call this together. The final watermark waits while the program {@code owesEnd}.
     */
    void afterRounds(Cue.Run cue, Communicator everyone, boolean keepsStamps, boolean owesEnd) {
        long watermark = behindDueRounds(cue);
        boolean idles = !state.isUnfinished() && cue.idle() && !cue.last();
        if (keepsStamps && watermark < Long.MAX_VALUE && (watermark > emitted || idles)) {
            long earliest = Math.min(state.pending.earliestStamp(), earliestOfLoop());
            long[] least = {behindPending(earliest, cue.watermark()), earliest};
            everyone.allReduce(Buffer.of(least), Buffer.of(least), Ops.min());
            watermark = Math.min(watermark, least[0]);
            // What reads an idle stream lets event time go on without it.
            idles &= least[1] == Long.MAX_VALUE;
        }
        if (watermark < Long.MAX_VALUE || !owesEnd) {
            emit(watermark);
        }
        if (!state.isUnfinished()) {
            setIdle(idles);
        }
    }

    private long behindDueRounds(Cue.Run cue) {
        if (!state.isUnfinished()) {
            return input;
        }
        if (eventTime) {
            long nextStamp =
                    state.looping == null ? state.pending.nextDueStamp() : state.looping.stamp();
            return Math.min(input, nextStamp - 1);
        }
        if (state.roundsRun() >= roundsBeforeWaiting) {
            passed = waiting;
            waiting = cue.watermark();
            roundsBeforeWaiting = state.nextRound + state.pending.dueRounds();
        }
        return passed;
    }

    /**
     * A record holds back only the watermarks that came after it, or late ones would hold all for
     * ever.
     */
    private long behindPending(long earliest, long cued) {
        if (state.pending.hasRun(mark)) {
            markTakenBy = Math.min(markTakenBy, state.nextRound);
        }
        if (state.roundsRun() >= markTakenBy) {
            markTakenBy = Long.MAX_VALUE;
            beforePending = afterMark;
            afterMark = cued;
            mark = state.pending.mark();
        }
        return earliest == Long.MAX_VALUE ? earliest : Math.max(beforePending, earliest - 1);
    }

    private long earliestOfLoop() {
        Round<?> looping = state.looping;
        if (looping == null) {
            return Long.MAX_VALUE;
        }
        if (looping.number() != loop) {
            loop = looping.number();
            earliestOfLoop = Long.MAX_VALUE;
            for (RecordIterator<?> rest = looping.records().iterator(); rest.hasNext(); ) {
                rest.next();
                if (rest.stamp() != RecordIterator.NO_STAMP) {
                    earliestOfLoop = Math.min(earliestOfLoop, rest.stamp());
                }
            }
        }
        return earliestOfLoop;
    }

    private void emit(long watermark) {
        if (watermark > emitted) {
            emitted = watermark;
            output.emitWatermark(new Watermark(watermark));
        }
    }

    private void setIdle(boolean now) {
        if (now != idle) {
            idle = now;
            output.emitWatermarkStatus(now ? WatermarkStatus.IDLE : WatermarkStatus.ACTIVE);
        }
    }
}
