package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.streaming.internal.protocol.LinkMessage;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Decides how far each Intake may go. One window bounds what it has handed over and no cue has
 * admitted. Where rounds wait for all ranks, a second bounds its lead over the slowest rank.
 *
 * <p>Holding a fast Intake may be what starves the slow one, behind a shared upstream. So when the
 * slowest rank gets nothing for a while, the second window doubles, and so does that while. A rank
 * that is merely slow stops the doubling with its next record, and the backlog stays level.
 */
final class FlowControl {
    static final long FIRST_STALL_MILLIS = 50;
    private static final int CALM_STALLS_BEFORE_SHRINKING = 8;

    private final RecordCounts ledger;
    private final ConductorStateMachine.Effects effects;
    private final boolean limitsLead;
    private final long patienceMillis;
    private long factor = 1;
    private long factorSince;
    private long starvedRecords = -1;
    private long stalledSince;
    private long deadline = Long.MAX_VALUE;

    FlowControl(
            RecordCounts ledger,
            ConductorStateMachine.Effects effects,
            boolean limitsLead,
            long patienceMillis) {
        this.ledger = ledger;
        this.effects = effects;
        this.limitsLead = limitsLead;
        this.patienceMillis = patienceMillis;
    }

    long deadline() {
        return deadline;
    }

    /**
     * Sends the grants that have changed.
     *
     * @param keepingUp whether the Ranks can take more
     * @param idle whether no cue is outstanding and no round can start
     */
    void update(long now, boolean keepingUp, boolean idle) {
        long[] backlog = ledger.backlog();
        boolean[] live = ledger.live();
        long slowest =
                !idle
                        ? 0
                        : IntStream.range(0, live.length)
                                .filter(rank -> live[rank])
                                .mapToLong(rank -> rounds(backlog, rank))
                                .min()
                                .orElse(0);
        IntPredicate starved = rank -> live[rank] && rounds(backlog, rank) == slowest;
        boolean stalled =
                limitsLead
                        && idle
                        && ledger.accounts().stream()
                                .anyMatch(
                                        account ->
                                                isHeld(account)
                                                        && !starved.test(ledger.rankOf(account)));
        resize(now, stalled, starved);

        for (IntakeProgress account : ledger.accounts()) {
            boolean admitted = account.admittedRecords == account.clearRecords;
            if (!account.introduced
                    || !admitted
                    || !(keepingUp || account.ended || account.granted == null)) {
                continue;
            }
            int rank = ledger.rankOf(account);
            // Behind a barrier, a starved Intake goes on, so that a held one can reach its own.
            long records =
                    stalled && starved.test(rank) ? account.liveRecords : account.admittedRecords;
            long units =
                    limitsLead
                            ? account.liveUnits
                                    - backlog[rank]
                                    + slowest * ledger.ruleOf(rank).count()
                            : 0;
            LinkMessage.Grant grant =
                    new LinkMessage.Grant(
                            records, units, factor, account.progress.number(), account.ended);
            if (!grant.equals(account.granted)
                    && (account.granted == null || !account.granted.complete())) {
                account.granted = grant;
                effects.grant(account.origin, grant);
            }
        }
    }

    private static boolean isHeld(IntakeProgress account) {
        return !account.ended && account.progress.lead() != LinkMessage.Lead.FREE;
    }

    private long rounds(long[] backlog, int rank) {
        return backlog[rank] / ledger.ruleOf(rank).count();
    }

    private void resize(long now, boolean stalled, IntPredicate starved) {
        long stallMillis = FIRST_STALL_MILLIS * factor;
        if (!stalled) {
            starvedRecords = -1;
            deadline = Long.MAX_VALUE;
            if (factor > 1 && now - factorSince >= CALM_STALLS_BEFORE_SHRINKING * stallMillis) {
                factor /= 2;
                factorSince = now;
            }
            return;
        }
        long records =
                ledger.accounts().stream()
                        .filter(account -> starved.test(ledger.rankOf(account)))
                        .mapToLong(account -> account.liveRecords)
                        .sum();
        if (records != starvedRecords) {
            starvedRecords = records;
            stalledSince = now;
        }
        Optional<IntakeProgress> capped =
                ledger.accounts().stream()
                        .filter(
                                account ->
                                        isHeld(account)
                                                && account.progress.lead()
                                                        == LinkMessage.Lead.CAPPED)
                        .findFirst();
        deadline = stalledSince + (capped.isPresent() ? patienceMillis : stallMillis);
        if (now < deadline) {
            return;
        }
        if (capped.isPresent()) {
            throw new CollectiveException(
                    "No round can start: "
                            + ledger.nameOf(
                                    IntStream.range(0, ledger.size())
                                            .filter(starved)
                                            .findFirst()
                                            .orElseThrow())
                            + " has had no record for "
                            + (now - stalledSince)
                            + " ms, while "
                            + ledger.nameOf(ledger.rankOf(capped.get()))
                            + " is ahead by "
                            + CollectiveOptions.MAX_SKEW.key()
                            + ". Call rebalance() on the input, use Rounds.count(n, maxDelay) or"
                            + " rounds in time, or raise that option.");
        }
        factor *= 2;
        factorSince = now;
        stalledSince = now;
        deadline = now + FIRST_STALL_MILLIS * factor;
    }
}
