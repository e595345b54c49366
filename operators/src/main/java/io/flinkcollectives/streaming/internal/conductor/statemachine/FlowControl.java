package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;

/**
 * Decides how far each Intake may go. Its credit bounds what it has handed over and no cue has
 * admitted, and while due rounds wait it is renewed only as they run. Where rounds wait for all
 * ranks, its lead over the slowest rank is bounded too.
 */
final class FlowControl {
    private final RecordCounts counts;
    private final OutstandingCues cues;
    private final Overdraft overdraft;

    private final LeadLimit leadLimit;
    private final ConductorStateMachine.Effects effects;
    private final boolean limitsLead;
    private long settledRounds;

    FlowControl(
            ConductorStateMachine.Settings settings,
            RecordCounts counts,
            OutstandingCues cues,
            CheckpointTracker checkpoints,
            ConductorStateMachine.Effects effects) {
        this.counts = counts;
        this.cues = cues;

        this.effects = effects;
        this.overdraft = new Overdraft(checkpoints, cues, settings.checkpointTimeoutMillis());
        this.leadLimit = new LeadLimit(settings, counts, effects);
        this.limitsLead = settings.rules().get(0).waitsForAll();
    }

    long deadline() {
        return Math.min(leadLimit.deadline(), overdraft.deadline());
    }

    /**
     * Settles the same share of each Intake's records as has run of the due rounds. So the input
     * flows at the pace of a slow sink, and with it the barriers that the Conductor cannot see yet.
     */
    private void settle() {
        long run = cues.roundsRun() - settledRounds;
        settledRounds += run;
        double share = cues.unfinished() ? (double) run / (run + cues.dueRounds()) : 1;
        for (IntakeProgress intake : counts.intakes()) {
            intake.settledRecords +=
                    (long) (share * (intake.admittedRecords - intake.settledRecords));
        }
    }

    /** Sends the grants that have changed. */
    void update(long now) {
        settle();
        boolean answering = cues.size() <= ConductorStateMachine.MAX_RUNNING;
        boolean idle = cues.bringOnlySideInputs() && !cues.unfinished();
        long[] backlog = counts.backlog();
        long slowest = limitsLead ? leadLimit.update(now, backlog, idle) : 0;
        long barrier = overdraft.checkpoint(now);
        for (IntakeProgress intake : counts.intakes()) {
            ConductorMessage.Grant before = intake.granted;
            if (!intake.introduced
                    || intake.admittedRecords != intake.clearRecords
                    || (before != null && before.complete())) {
                continue;
            }
            boolean runsOn =
                    intake.lastBarrier < barrier
                            && intake.progress.lead() != ConductorMessage.Lead.CAPPED;
            if (runsOn && cues.unfinished()) {
                overdraft.use();
            }
            if (before != null && !intake.ended && !answering) {
                continue;
            }
            int rank = counts.rankOf(intake);
            long lead = runsOn ? 0 : backlog[rank] - slowest * counts.ruleOf(rank).count();
            ConductorMessage.Grant grant =
                    new ConductorMessage.Grant(
                            runsOn ? intake.admittedRecords : intake.settledRecords,
                            limitsLead ? intake.liveUnits - lead : 0,
                            leadLimit.factor(),
                            intake.progress.number(),
                            runsOn ? barrier : ConductorMessage.Grant.NO_END,
                            intake.ended);
            if (!grant.equals(before)) {
                intake.granted = grant;
                effects.grant(intake.origin, grant);
            }
        }
    }
}
