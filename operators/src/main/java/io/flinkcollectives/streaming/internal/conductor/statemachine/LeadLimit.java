package io.flinkcollectives.streaming.internal.conductor.statemachine;

import io.flinkcollectives.CollectiveException;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import java.util.Comparator;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.function.IntToLongFunction;
import java.util.stream.IntStream;

/**
 * How far a rank may lead the slowest, where rounds wait for all ranks.
 *
 * <p>Holding a fast Intake may be what starves the slow one, behind a shared upstream. So when the
 * slowest rank gets nothing for a while, the limit grows, and that while doubles. A rank that is
 * merely slow stops the growth with its next record, and the backlog stays level.
 */
final class LeadLimit {
    private static final long FIRST_STALL_MILLIS = 50;
    private static final long LONG_STALL_MILLIS = 400;
    private static final int CALM_STALLS_BEFORE_SHRINKING = 8;
    private static final String ADVICE =
            " Call rebalance() on the input, or use Rounds.count(n, maxDelay) or rounds in time.";

    private final RecordCounts counts;
    private final ConductorStateMachine.Effects effects;
    private final long patienceMillis;

    /** Behind a keyBy one held Intake stops all, so the limit outgrows the stalls that it costs. */
    private final int growth;

    private long factor = 1;
    private long stallMillis = FIRST_STALL_MILLIS;
    private long factorSince;
    private long starvedRecords = -1;
    private long stalledSince;
    private long deadline = Long.MAX_VALUE;
    private boolean warned;

    LeadLimit(
            ConductorStateMachine.Settings settings,
            RecordCounts counts,
            ConductorStateMachine.Effects effects) {
        this.counts = counts;
        this.effects = effects;
        this.patienceMillis = settings.patienceMillis();
        this.growth = settings.keyed() ? 4 : 2;
    }

    long factor() {
        return factor;
    }

    long deadline() {
        return deadline;
    }

    /**
     * Returns the rounds from which leads count: those of the slowest rank, once the Ranks are
     * idle.
     */
    long update(long now, long[] backlog, boolean idle) {
        if (!idle) {
            calm(now);
            return 0;
        }
        boolean[] live = counts.live();
        IntToLongFunction rounds = rank -> backlog[rank] / counts.ruleOf(rank).count();
        long slowest =
                IntStream.range(0, live.length)
                        .filter(rank -> live[rank])
                        .mapToLong(rounds)
                        .min()
                        .orElse(0);
        IntPredicate starved = rank -> live[rank] && rounds.applyAsLong(rank) == slowest;
        Optional<IntakeProgress> held =
                counts.intakes().stream()
                        .filter(intake -> intake.isAhead() && !starved.test(counts.rankOf(intake)))
                        .max(Comparator.comparing(intake -> intake.progress.lead()));
        if (held.isEmpty()) {
            calm(now);

        } else {
            stall(now, starved, held.get());
        }
        return slowest;
    }

    private void calm(long now) {
        deadline = Long.MAX_VALUE;
        if (factor > 1 && now - factorSince >= CALM_STALLS_BEFORE_SHRINKING * stallMillis) {
            factor /= growth;
            stallMillis /= 2;
            factorSince = now;
        }
    }

    private void stall(long now, IntPredicate starved, IntakeProgress held) {
        long records =
                counts.intakes().stream()
                        .filter(intake -> !intake.origin.isSideInput())
                        .filter(intake -> starved.test(counts.rankOf(intake)))
                        .mapToLong(intake -> intake.liveRecords)
                        .sum();
        if (records != starvedRecords) {
            starvedRecords = records;
            stalledSince = now;
        }
        boolean capped = held.progress.lead() == ConductorMessage.Lead.CAPPED;
        deadline = stalledSince + (capped ? patienceMillis : stallMillis);
        if (now < deadline) {
            return;
        }
        String stall =
                "No round can start: "
                        + counts.nameOf(
                                IntStream.range(0, counts.size())
                                        .filter(starved)
                                        .findFirst()
                                        .orElseThrow())
                        + " has had no record for "
                        + (now - stalledSince)
                        + " ms, while "
                        + counts.nameOf(counts.rankOf(held))
                        + " ";
        String option = CollectiveOptions.MAX_SKEW.key();
        if (capped) {
            throw new CollectiveException(
                    stall + "is ahead by " + option + "." + ADVICE + " Or raise that option.");
        }
        if (!warned && stallMillis >= LONG_STALL_MILLIS) {
            warned = true;
            effects.warn(
                    stall
                            + "is ahead. The job will fail when that lead reaches "
                            + option
                            + "."
                            + ADVICE);
        }
        factor *= growth;
        stallMillis *= 2;
        factorSince = now;
        stalledSince = now;
        deadline = now + stallMillis;
    }
}
