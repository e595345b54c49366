package io.flinkcollectives.benchmarks.calls;

import io.flinkcollectives.benchmarks.Timing;
import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.Secret;
import io.flinkcollectives.streaming.internal.conductor.statemachine.ConductorStateMachine;
import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.EdgeMessage;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.io.IOException;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.flink.util.function.ThrowingRunnable;

/**
 * The processor time that one Conductor spends on a round, with messages encoded and decoded but no
 * sockets. No machine here runs 1,000 subtasks, so this drives its state machine directly.
 */
public final class ConductorBench implements ConductorStateMachine.Effects {
    /** The Conductor decides once for all the events that have queued up. */
    private static final int EVENTS_PER_DECISION = 100;

    private final int ranks;
    private final ConductorStateMachine decisions =
            new ConductorStateMachine(
                    new ConductorStateMachine.Settings(
                            List.of(new RoundRule(RoundRule.Type.COUNT, 1, 0, 0)),
                            false,
                            60_000,
                            600_000),
                    this);
    private long rounds;
    private int unacknowledged = 1;
    private int events;

    private ConductorBench(int ranks) {
        this.ranks = ranks;
    }

    public static void main(String[] arguments) throws IOException {
        for (int pass = 0; pass < Integer.parseInt(arguments[0]); pass++) {
            for (int recordsPerReport : new int[] {1, 1_000}) {
                String cell = "1,000 ranks, " + recordsPerReport + " ready at a time";
                new Timing(
                                "The Conductor's time for a round",
                                cell,
                                Timing.OURS,
                                new ConductorBench(1_000).microsPerRound(recordsPerReport))
                        .print();
                new Timing(
                                "The Conductor's time for a round",
                                cell,
                                "100 times that for 10",
                                100 * new ConductorBench(10).microsPerRound(recordsPerReport))
                        .print();
            }
        }
    }

    private double microsPerRound(int recordsPerReport) throws IOException {
        decisions.formed(ranks, ranks);
        Address nowhere = new Address("", 0, new UUID(0, 0), new UUID(0, 0));
        List<IntakeId> intakes =
                IntStream.range(0, ranks).mapToObj(index -> new IntakeId(0, index, ranks)).toList();
        intakes.forEach(
                intake ->
                        decisions.introduce(
                                new EdgeMessage.Introduction(
                                        intake, nowhere, nowhere, Secret.random())));
        byte[] acknowledgement =
                Acknowledgement.CODEC.encode(new Acknowledgement(0, 0, 0, Long.MAX_VALUE, 0));
        long start = System.nanoTime();
        for (long report = 1; System.nanoTime() - start < 2e9; report++) {
            byte[] progress =
                    ConductorMessage.CODEC.encode(
                            new ConductorMessage.Progress(
                                    report,
                                    0,
                                    report * recordsPerReport,
                                    report * recordsPerReport,
                                    ConductorMessage.Lead.FREE));
            for (IntakeId intake : intakes) {
                decisions.progress(
                        intake,
                        (ConductorMessage.Progress) ConductorMessage.CODEC.decode(progress));
                countEvent();
            }
            for (decisions.decide(0); unacknowledged > 0; unacknowledged--, decisions.decide(0)) {
                for (int rank = 0; rank < ranks; rank++) {
                    decisions.acknowledge(rank, Acknowledgement.CODEC.decode(acknowledgement), 0);
                    countEvent();
                }
            }
        }
        return (System.nanoTime() - start) / 1e3 / rounds;
    }

    private void countEvent() {
        if (++events % EVENTS_PER_DECISION == 0) {
            decisions.decide(0);
        }
    }

    @Override
    public void cue(Cue.Run cue) {
        ThrowingRunnable.unchecked(() -> Cue.CODEC.encode(cue)).run();
        rounds += cue.rounds();
        unacknowledged++;
    }

    @Override
    public void warn(String message) {
        throw new IllegalStateException(message);
    }

    @Override
    public void grant(IntakeId intake, ConductorMessage.Grant grant) {
        ThrowingRunnable.unchecked(() -> ConductorMessage.CODEC.encode(grant)).run();
    }
}
