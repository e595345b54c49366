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
 * The processor time and the bytes that one Conductor spends on a round, for each rank. It drives
 * the state machine directly, and encodes or decodes every message, but has no sockets.
 */
public final class ConductorBench implements ConductorStateMachine.Effects {
    /** The Conductor is asked to decide whenever so many events have queued up. */
    private static final int EVENTS_PER_DECISION = 10;

    private static final int EVENTS_PER_MILLISECOND = 500;
    private static final int SMALL_GROUP = 10;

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
    private long bytes;
    private int unacknowledged = 1;
    private long events;
    private long now;

    private ConductorBench(int ranks) {
        this.ranks = ranks;
    }

    public static void main(String[] arguments) throws IOException {
        for (int pass = 0; pass < Integer.parseInt(arguments[0]); pass++) {
            for (int ranks : new int[] {100, 1_000}) {
                new ConductorBench(ranks).measure(ranks + " ranks", Timing.OURS);
                new ConductorBench(SMALL_GROUP).measure(ranks + " ranks", SMALL_GROUP + " ranks");
            }
        }
    }

    private void measure(String cell, String contender) throws IOException {
        decisions.formed(ranks, ranks);
        Address nowhere = new Address("", 0, new UUID(0, 0), new UUID(0, 0));
        List<IntakeId> intakes =
                IntStream.range(0, ranks).mapToObj(index -> new IntakeId(0, index, ranks)).toList();
        intakes.forEach(
                intake ->
                        decisions.introduce(
                                new EdgeMessage.Introduction(
                                        intake, nowhere, nowhere, Secret.random())));
        long start = System.nanoTime();
        for (long report = 1; System.nanoTime() - start < 1e9; report++) {
            byte[] progress =
                    ConductorMessage.CODEC.encode(
                            new ConductorMessage.Progress(
                                    report, 0, report, report, ConductorMessage.Lead.FREE));
            for (IntakeId intake : intakes) {
                decisions.progress(
                        intake,
                        (ConductorMessage.Progress) ConductorMessage.CODEC.decode(progress));
                countEvent(progress);
            }
            while (rounds < report || unacknowledged > 0) {
                if (unacknowledged == 0) {
                    now = decisions.deadline();
                    decisions.decide(now);
                } else {
                    acknowledge();
                }
            }
        }
        new Timing(
                        "The Conductor's time for a rank and round",
                        cell,
                        contender,
                        (System.nanoTime() - start) / 1e3 / rounds / ranks)
                .print();
        new Timing(
                        "The Conductor's bytes for a rank and round",
                        cell,
                        contender,
                        (double) bytes / rounds / ranks,
                        "B")
                .print();
    }

    private void acknowledge() throws IOException {
        unacknowledged--;
        byte[] acknowledgement =
                Acknowledgement.CODEC.encode(new Acknowledgement(rounds, 0, 0, Long.MAX_VALUE, 0));
        for (int rank = 0; rank < ranks; rank++) {
            decisions.acknowledge(rank, Acknowledgement.CODEC.decode(acknowledgement), now);
            countEvent(acknowledgement);
        }
    }

    private void countEvent(byte[] message) {
        bytes += message.length;
        now += ++events % EVENTS_PER_MILLISECOND == 0 ? 1 : 0;
        if (events % EVENTS_PER_DECISION == 0) {
            decisions.decide(now);
        }
    }

    @Override
    public void cue(Cue.Run cue) {
        ThrowingRunnable.unchecked(
                        () -> cue.encodeForEachRank(ranks).forEach(each -> bytes += each.length))
                .run();
        rounds += cue.rounds();
        unacknowledged++;
    }

    @Override
    public void warn(String message) {
        throw new IllegalStateException(message);
    }

    @Override
    public void grant(IntakeId intake, ConductorMessage.Grant grant) {
        ThrowingRunnable.unchecked(() -> bytes += ConductorMessage.CODEC.encode(grant).length)
                .run();
    }
}
