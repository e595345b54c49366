package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/**
 * Decides which records are admitted and which rounds are due. Tell it what happened, then call
 * {@link #decide}, and again at its {@link #deadline}.
 */
public final class ConductorStateMachine {
    /** One cue runs while the next waits, so the Ranks never idle; the rest is fused. */
    static final int MAX_RUNNING = 2;

    /**
     * What is fixed for an attempt.
     *
     * @param rules one for each group
     * @param keyed whether an input comes by key
     * @param patienceMillis how long a rank may starve once another is at the skew limit
     */
    public record Settings(
            List<RoundRule> rules,
            boolean keyed,
            long patienceMillis,
            long checkpointTimeoutMillis) {
        public Settings {
            checkpointTimeoutMillis = Math.min(checkpointTimeoutMillis, Long.MAX_VALUE / 4);
        }
    }

    /** Where decisions go. */
    public interface Effects {
        void cue(Cue.Run cue);

        void grant(IntakeId intake, ConductorMessage.Grant grant);

        void warn(String message);
    }

    private final RoundRule rule;
    private final Effects effects;
    private final RecordCounts counts;
    private final FlowControl flowControl;
    private final CheckpointTracker checkpoints;
    private final DelayedRounds delayed;
    private final OutstandingCues cues = new OutstandingCues();
    private final DecisionPace pace = new DecisionPace();
    private final List<EdgeMessage.Introduction> introductions = new ArrayList<>();
    private long cuedRounds;
    private long clock;

    /** The time of the last cue that ran rounds, which took the windows that had ended by then. */
    private long runClock = Long.MIN_VALUE;

    private long nextWindowEnd = Long.MAX_VALUE;
    private long inputWatermark = Long.MIN_VALUE;
    private long lastFiniteWatermark = Long.MIN_VALUE;
    private long cuedWatermark = Long.MIN_VALUE;

    /** Whether a cue that ran no rounds may have made some due. */
    private boolean runOwed;

    private boolean inputIdle;
    private boolean cuedIdle;
    private boolean draining;
    private boolean awaitsSets;
    private boolean cuedLast;
    private boolean halted;

    public ConductorStateMachine(Settings settings, Effects effects) {
        this.rule = settings.rules.get(0);
        this.effects = effects;
        this.counts = new RecordCounts(settings.rules);
        this.checkpoints =
                new CheckpointTracker(settings.checkpointTimeoutMillis + settings.patienceMillis);
        this.flowControl = new FlowControl(settings, counts, cues, checkpoints, effects);
        this.delayed = new DelayedRounds(rule.millis());
    }

    public void formed(int firstSize, int size) {
        counts.form(firstSize, size);
        cues.form(size);
        pace.form(size);
    }

    /** Takes a Rank's word of what it restored, or its acknowledgement of a cue. */
    public void acknowledge(int rank, Acknowledgement held, long now) {
        if (cues.isFirst(rank)) {
            counts.restore(rank, held.waitingRounds(), held.openRecords());
            runOwed |= held.waitingRounds() > 0 || held.openRecords() > 0;
        }
        if (rule.type() == RoundRule.Type.PROCESSING_TIME && held.nextWindowEnd() > runClock) {
            nextWindowEnd = Math.min(nextWindowEnd, held.nextWindowEnd());
        }
        cues.acknowledge(rank, held, now);
        pace.countEvent();
    }

    public void introduce(EdgeMessage.Introduction introduction) {
        counts.of(introduction.origin()).introduced = true;
        introductions.add(introduction);
    }

    public void mark(EdgeMessage.Mark mark, long now) {
        IntakeProgress intake = counts.of(mark.origin());
        if (mark.barrier() != EdgeMessage.Mark.NO_BARRIER) {
            checkpoints.reach(intake.lastBarrier, mark.barrier(), now);
            intake.lastBarrier = mark.barrier();
        }
        intake.add(mark);
        pace.countEvent();
    }

    /** Takes word of a checkpoint whose barriers are on their way. */
    public void announce(long checkpoint, long now) {
        checkpoints.announce(checkpoint, now);
    }

    public void progress(IntakeId intake, ConductorMessage.Progress progress) {
        counts.of(intake).add(progress);
        pace.countEvent();
    }

    /** A watermark that closes a window is cued at once, so that later records are late for it. */
    public void watermark(long watermark, long now) {
        inputWatermark = watermark;
        lastFiniteWatermark = watermark == Long.MAX_VALUE ? lastFiniteWatermark : watermark;
        if (rule.type() == RoundRule.Type.EVENT_TIME
                && rule.closesWindow(cuedWatermark, watermark)
                && !halted) {
            clear(now);
            if (mayRun()) {
                cueWhatIsNew();
            } else if (!isAligning()) {
                cuedWatermark = watermarkToCue();
                cue(counts.admit(), false, 0);
            }
        }
    }

    public void idle(boolean idle) {
        inputIdle = idle;
    }

    /**
     * Admits every record from before the barrier, so that the Ranks' snapshots hold them. Returns
     * false if the checkpoint has expired, so that they may hold later ones too.
     */
    public boolean beforeBarrier(long checkpoint, long now) {
        checkpoints.closeBefore(checkpoint);
        clear(now);

        List<Cue.Admission> admissions = counts.admit();
        if (!admissions.isEmpty()) {
            cue(admissions, false, 0);
        }
        return !checkpoints.hasExpired(checkpoint);
    }

    public void afterBarrier(long checkpoint) {
        checkpoints.closeBefore(checkpoint + 1);
    }

    public void abort(long checkpoint) {
        checkpoints.abort(checkpoint);
    }

    /** Stops for good, behind the barrier of a savepoint that stops the job. */
    public void halt() {
        halted = true;
    }

    /** All Intakes of a group have ended, in this attempt or before it. */
    public void endOfInput(int side) {
        counts.end(side);
    }

    /**
     * While a broadcast set has not ended, rounds become due as ever, and the Ranks only keep them.
     * To hold the input instead would starve a set that comes from the same source.
     */
    public void awaitSets(boolean awaits) {
        runOwed |= awaitsSets && !awaits;
        awaitsSets = awaits;
    }

    /** The end of the input was forced, so loops must end too. */
    public void drain() {
        draining = true;
    }

    public void decide(long now) {
        if (halted || !pace.isDue(now)) {
            return;
        }
        clear(now);
        while (mayRun() && cueWhatIsNew()) {}
        if (cues.allReady()) {
            flowControl.update(clock);
        }
    }

    /** While due rounds are left every cue takes its full time, and a barrier waits behind each. */
    private boolean mayRun() {
        return cues.running() < (cues.unfinished() ? 1 : MAX_RUNNING);
    }

    private void clear(long now) {
        clock = Math.max(clock, now);
        checkpoints.expire(clock);
        counts.intakes().forEach(intake -> intake.clear(checkpoints::isOver));
    }

    private boolean cueWhatIsNew() {
        List<Cue.Admission> admissions = counts.admit();
        boolean ready = cues.allReady();
        long rounds = ready ? dueRounds() : 0;
        long watermark = ready || rule.hasWindows() ? watermarkToCue() : cuedWatermark;
        boolean last = ready && counts.hasEnded() && !awaitsSets;
        if (admissions.isEmpty()
                && introductions.isEmpty()
                && rounds == 0
                && clock < nextWindowEnd
                && !runOwed
                && !cues.unfinished()
                && watermark == cuedWatermark
                && inputIdle == cuedIdle
                && last == cuedLast) {
            return false;
        }
        counts.consume(rounds);
        cuedRounds += rounds;
        cuedWatermark = watermark;
        cuedIdle = inputIdle;
        cuedLast = last;
        runClock = clock;
        nextWindowEnd = clock < nextWindowEnd ? nextWindowEnd : Long.MAX_VALUE;
        cue(admissions, true, rounds);
        return true;
    }

    private void cue(List<Cue.Admission> admissions, boolean runsRounds, long rounds) {
        runOwed = !runsRounds;
        List<Integer> sideInputs = new ArrayList<>(0);
        boolean onlySideInputs = rounds == 0 && !admissions.isEmpty();
        for (Cue.Admission admission : admissions) {
            IntakeId origin = admission.origin();
            onlySideInputs &= origin.isSideInput();
            if (origin.isSideInput() && !sideInputs.contains(origin.side())) {
                sideInputs.add(origin.side());
            }
        }
        cues.sent(runsRounds, onlySideInputs, clock);
        effects.cue(
                new Cue.Run(
                        List.copyOf(introductions),
                        admissions,
                        runsRounds,
                        rounds,
                        clock,
                        cuedWatermark,
                        cuedIdle,
                        cuedLast,
                        draining,
                        awaitsSets,
                        sideInputs));
        introductions.clear();
    }

    private long dueRounds() {
        long full = counts.readyRounds();
        if (rule.type() != RoundRule.Type.COUNT || rule.waitsForAll()) {
            return full;
        }
        long all = cuedRounds + counts.roundsToEmpty();
        return delayed.due(counts.hasEnded() ? all : cuedRounds + full, all, clock) - cuedRounds;
    }

    /** Tells whether records from before the input's watermark may be behind a barrier. */
    private boolean isAligning() {
        return counts.intakes().stream().anyMatch(IntakeProgress::hasMarkBehindBarrier);
    }

    /**
     * Without windows to close, the final watermark is the Ranks' own to emit. It adds no empty
     * windows, so it must not overtake the one that does.
     */
    private long watermarkToCue() {
        boolean isFinal =
                inputWatermark == Long.MAX_VALUE && rule.type() != RoundRule.Type.EVENT_TIME;
        if (isFinal || isAligning()) {
            return cuedWatermark;
        }
        return rule.includesEmpty() && cuedWatermark < lastFiniteWatermark
                ? lastFiniteWatermark
                : inputWatermark;
    }

    /** Returns when {@link #decide} must be called even if nothing happens. */
    public long deadline() {
        long deadline = Math.min(flowControl.deadline(), checkpoints.deadline());
        // While the Ranks are busy, their next acknowledgement leads to a decision.
        if (mayRun()) {
            deadline = Math.min(deadline, Math.min(nextWindowEnd, delayed.deadline()));
        }
        return halted
                ? Long.MAX_VALUE
                : pace.deadline() < Long.MAX_VALUE ? pace.deadline() : deadline;
    }

    /** Tells whether the last round has run on every Rank. */
    public boolean isDone() {
        return cuedLast && cues.size() == 0 && !cues.unfinished();
    }

    public boolean isCheckpointUnderWay() {
        return checkpoints.oldest() != CheckpointTracker.NONE;
    }

    public OptionalLong busySince() {
        return cues.busySince();
    }
}
