package io.flinkcollectives.streaming.internal.rank;

import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import io.flinkcollectives.streaming.internal.state.RankState;
import org.apache.flink.streaming.api.operators.Output;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.watermarkstatus.WatermarkStatus;

/**
 * Emits a Rank's watermarks and idleness, behind the rounds that were due when they were cued. This
 * is not state: what comes after a Rank begins event time afresh at every restore.
 */
final class OutputClock {
    private final Output<?> output;
    private final RankState<?, ?> state;
    private final boolean eventTime;
    private long emitted = Long.MIN_VALUE;
    private long waiting = Long.MIN_VALUE;
    private long roundsBeforeWaiting;
    private boolean idle;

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

    void afterRounds(Cue.Run cue) {
        long cued = cue.last() ? Long.MAX_VALUE : cue.watermark();
        if (!state.isUnfinished()) {
            emit(cued);
            setIdle(cue.idle() && !cue.last());
        } else if (eventTime) {
            long nextStamp =
                    state.looping == null ? state.pending.nextDueStamp() : state.looping.stamp();
            emit(Math.min(cued, nextStamp - 1));
        } else if (state.roundsRun() >= roundsBeforeWaiting) {
            emit(waiting);
            waiting = cue.watermark();
            roundsBeforeWaiting = state.nextRound + state.pending.dueRounds();
        }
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
