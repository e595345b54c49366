package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.LinkMessage;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/**
 * Decides which records are admitted and which rounds run. Tell it what happened, then call {@link
 * #decide}, and again at its {@link #deadline}.
 */
public final class ConductorStateMachine {
    /** One cue runs while the next waits, so the Ranks never idle; the rest is fused. */
    private static final int MAX_OUTSTANDING = 2;

    /** Where decisions go. */
    public interface Effects {
        void cue(Cue.Run cue);

        void grant(IntakeId intake, LinkMessage.Grant grant);
    }

    /** At {@code time}, the round count must have reached {@code rounds}. */
    private record Due(long time, long rounds) {}

    private final RoundRule rule;
    private final Effects effects;
    private final RecordCounts ledger;
    private final FlowControl pacing;
    private final CheckpointTracker checkpoints;
    private final OutstandingCues acknowledgements = new OutstandingCues();
    private final List<EdgeMessage.Introduction> introductions = new ArrayList<>();
    private final Deque<Due> delayed = new ArrayDeque<>();
    private long cuedRounds;
    private long clock;
    private long windowEnd = Long.MAX_VALUE;

    private long inputWatermark = Long.MIN_VALUE;
    private long nextWatermark = Long.MIN_VALUE;
    private long roundsBeforeNextWatermark;
    private long cuedWatermark = Long.MIN_VALUE;
    private boolean inputIdle;
    private boolean cuedIdle;
    private boolean draining;
    private boolean cuedLast;
    private boolean halted;

    /**
     * Makes the score of one attempt.
     *
     * @param rules one for each group
     * @param endedSides from the checkpoint: Flink does not open Intakes that had all ended
     * @param patienceMillis how long a rank may starve once another is at the skew limit
     */
    public ConductorStateMachine(
            List<RoundRule> rules,
            Set<Integer> endedSides,
            long patienceMillis,
            long checkpointTimeoutMillis,
            Effects effects) {
        this.rule = rules.get(0);
        this.effects = effects;
        this.ledger = new RecordCounts(rules, endedSides);
        this.pacing = new FlowControl(ledger, effects, rule.waitsForAll(), patienceMillis);
        this.checkpoints =
                new CheckpointTracker(
                        Math.min(checkpointTimeoutMillis, Long.MAX_VALUE / 4) + patienceMillis);
    }

    public void formed(int firstSize, int size) {
        ledger.form(firstSize, size);
        acknowledgements.form(size);
    }

    /** Takes a Rank's first report, of what it restored, or its acknowledgement of a cue. */
    public void report(int rank, long rounds, long openRecords, boolean unfinished, long now) {
        if (acknowledgements.isFirstReport(rank)) {
            ledger.restore(rank, rounds, openRecords);
            if (rounds > 0) {
                awaitWindowEnd(now);
            }
        }
        acknowledgements.report(rank, unfinished, now);
    }

    public void introduce(EdgeMessage.Introduction introduction) {
        ledger.account(introduction.origin()).introduced = true;
        introductions.add(introduction);
    }

    public void mark(EdgeMessage.Mark mark, long now) {
        if (mark.barrier() != EdgeMessage.Mark.NO_BARRIER) {
            checkpoints.announce(mark.barrier(), now);
        }
        ledger.account(mark.origin()).add(mark);
    }

    public void progress(IntakeId intake, LinkMessage.Progress progress) {
        ledger.account(intake).add(progress);
    }

    /** A watermark that closes a window is cued at once, so that later records are late for it. */
    public void watermark(long watermark, long now) {
        inputWatermark = watermark;
        if (rule.type() == RoundRule.Type.EVENT_TIME
                && rule.closesWindow(cuedWatermark, watermark)
                && !halted) {
            clear(now);
            cueWhatIsNew();
        }
    }

    public void idle(boolean idle) {
        inputIdle = idle;
    }

    /** Admits every record from before the barrier, so that the Ranks' snapshots hold them. */
    public void beforeBarrier(long checkpoint, long now) {
        clear(now);
        checkpoints.checkNotExpired(checkpoint);
        List<Cue.Admission> admissions = admit();
        if (!admissions.isEmpty()) {
            cue(admissions, false, 0, false);
        }
    }

    public void afterBarrier(long checkpoint) {
        checkpoints.take(checkpoint);
    }

    public void abort(long checkpoint) {
        checkpoints.abort(checkpoint);
    }

    /** Stops for good, behind the barrier of a savepoint that stops the job. */
    public void halt() {
        halted = true;
    }

    /** Every input has ended. With {@code drain}, that was forced, and loops must end too. */
    public void endOfInput(boolean drain) {
        draining = drain;
        // An Intake ends only after its records are admitted, so what is left holds none.
        ledger.accounts().forEach(account -> account.clear(checkpoint -> true));
        ledger.endAll();
    }

    public void decide(long now) {
        if (halted) {
            return;
        }
        clear(now);
        while (acknowledgements.outstanding() < MAX_OUTSTANDING && cueWhatIsNew()) {}
        if (acknowledgements.allReady()) {
            boolean free = !acknowledgements.unfinished();
            pacing.update(
                    clock,
                    free && acknowledgements.outstanding() <= MAX_OUTSTANDING,
                    free && acknowledgements.outstanding() == 0);
        }
    }

    private void clear(long now) {
        clock = Math.max(clock, now);
        checkpoints.expire(clock);
        ledger.accounts().forEach(account -> account.clear(checkpoints::isOver));
    }

    private List<Cue.Admission> admit() {
        List<Cue.Admission> admissions = ledger.admit();
        if (!admissions.isEmpty()) {
            awaitWindowEnd(clock);
        }
        return admissions;
    }

    private void awaitWindowEnd(long now) {
        if (rule.type() == RoundRule.Type.PROCESSING_TIME) {
            windowEnd = Math.min(windowEnd, rule.windowStart(now) + rule.millis());
        }
    }

    private boolean cueWhatIsNew() {
        boolean windowEnded = clock >= windowEnd;
        windowEnd = windowEnded ? Long.MAX_VALUE : windowEnd;
        List<Cue.Admission> admissions = admit();
        boolean ready = acknowledgements.allReady();
        long due = ready ? Math.max(ledger.readyRounds(), overdueRounds()) : 0;
        long rounds =
                acknowledgements.unfinished() ? 0 : Math.min(due, acknowledgements.roundsPerCue());
        ledger.consume(rounds);
        cuedRounds += rounds;

        long watermark = ready || rule.hasWindows() ? watermarkAfter(due - rounds) : cuedWatermark;
        boolean idle = inputIdle && due == rounds;
        boolean last = ready && ledger.hasEnded() && due == rounds;
        boolean goesOn = acknowledgements.unfinished() && acknowledgements.outstanding() == 0;
        if (admissions.isEmpty()
                && introductions.isEmpty()
                && rounds == 0
                && !windowEnded
                && !goesOn
                && watermark == cuedWatermark
                && idle == cuedIdle
                && last == cuedLast) {
            return false;
        }
        cuedWatermark = watermark;
        cuedIdle = idle;
        cuedLast = last;
        cue(admissions, true, rounds, last);
        return true;
    }

    private void cue(List<Cue.Admission> admissions, boolean plays, long rounds, boolean last) {
        acknowledgements.sent(rounds, clock);
        effects.cue(
                new Cue.Run(
                        List.copyOf(introductions),
                        admissions,
                        plays,
                        rounds,
                        clock,
                        cuedWatermark,
                        cuedIdle,
                        last,
                        draining));
        introductions.clear();
    }

    /** Returns how many rounds must run for records that have waited their maximum delay. */
    private long overdueRounds() {
        if (rule.type() != RoundRule.Type.COUNT || rule.millis() == 0) {
            return 0;
        }
        long needed = cuedRounds + ledger.roundsToEmpty();
        delayed.removeIf(due -> due.rounds <= cuedRounds);
        if (needed > (delayed.isEmpty() ? cuedRounds : delayed.getLast().rounds)) {
            delayed.add(new Due(clock + rule.millis(), needed));
        }
        return delayed.stream()
                .takeWhile(due -> due.time <= clock)
                .mapToLong(due -> due.rounds - cuedRounds)
                .max()
                .orElse(0);
    }

    /**
     * Returns the watermark to cue. It follows the rounds that were due when it came, and waits
     * while records before it may be behind a barrier. The Ranks emit the final one themselves.
     */
    private long watermarkAfter(long roundsStillDue) {
        boolean aligning =
                ledger.accounts().stream()
                        .anyMatch(account -> account.barrier() != EdgeMessage.Mark.NO_BARRIER);
        boolean isFinal =
                inputWatermark == Long.MAX_VALUE && rule.type() != RoundRule.Type.EVENT_TIME;
        if (nextWatermark == cuedWatermark && !aligning && !isFinal) {
            nextWatermark = inputWatermark;
            roundsBeforeNextWatermark = cuedRounds + roundsStillDue;
        }
        return cuedRounds >= roundsBeforeNextWatermark ? nextWatermark : cuedWatermark;
    }

    /** Returns when {@link #decide} must be called even if nothing happens. */
    public long deadline() {
        long deadline = Math.min(pacing.deadline(), checkpoints.deadline());
        // While the Ranks are busy, their next acknowledgement leads to a decision.
        if (acknowledgements.outstanding() < MAX_OUTSTANDING && !acknowledgements.unfinished()) {
            long overdue =
                    delayed.stream()
                            .filter(due -> due.rounds > cuedRounds)
                            .mapToLong(Due::time)
                            .findFirst()
                            .orElse(Long.MAX_VALUE);
            deadline = Math.min(deadline, Math.min(windowEnd, overdue));
        }
        return halted ? Long.MAX_VALUE : deadline;
    }

    /** Tells whether the last round has run on every Rank. */
    public boolean isDone() {
        return cuedLast && acknowledgements.outstanding() == 0 && !acknowledgements.unfinished();
    }

    public Set<Integer> endedSides() {
        return ledger.endedSides();
    }

    public OptionalLong busySince() {
        return acknowledgements.busySince();
    }
}
