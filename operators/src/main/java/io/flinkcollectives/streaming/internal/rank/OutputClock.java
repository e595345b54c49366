package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.RankState;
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

    OutputClock(Output<?> output, RankState<?, ?> state, RoundRule rule) {
        this.output = output;
        this.state = state;
        this.eventTime = rule.type() == RoundRule.Type.EVENT_TIME;
    }

    long watermark() {
        return emitted;
    }

    void beforeRounds(Cue.Run cue) {
        setIdle(idle && cue.idle() && !cue.last());
    }

    /** All ranks call this together. */
    void afterRounds(Cue.Run cue, Communicator everyone, boolean keepsStamps) {
        long watermark = behindDueRounds(cue);
        boolean idles = !state.isUnfinished() && cue.idle() && !cue.last();
        if (keepsStamps && watermark < Long.MAX_VALUE && (watermark > emitted || idles)) {
            long earliest = state.pending.earliestStamp();
            long[] least = {behindPending(earliest, cue.watermark()), earliest};
            everyone.allReduce(Buffer.of(least), Buffer.of(least), Ops.min());
            watermark = Math.min(watermark, least[0]);
            // What reads an idle stream lets event time go on without it.
            idles &= least[1] == Long.MAX_VALUE;
        }
        emit(watermark);
        if (!state.isUnfinished()) {
            setIdle(idles);
        }
    }

    private long behindDueRounds(Cue.Run cue) {
        long cued = cue.last() ? Long.MAX_VALUE : cue.watermark();
        if (!state.isUnfinished()) {
            return cued;
        }
        if (eventTime) {
            long nextStamp =
                    state.looping == null ? state.pending.nextDueStamp() : state.looping.stamp();
            return Math.min(cued, nextStamp - 1);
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
            beforePending = afterMark;
            afterMark = cued;
            mark = state.pending.mark();
        }
        return earliest == Long.MAX_VALUE ? earliest : Math.max(beforePending, earliest - 1);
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
