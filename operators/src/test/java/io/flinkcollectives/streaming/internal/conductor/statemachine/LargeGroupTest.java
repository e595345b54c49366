package io.flinkcollectives.streaming.internal.conductor.statemachine;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.internal.protocol.Acknowledgement;
import io.flinkcollectives.streaming.internal.protocol.ConductorMessage;
import io.flinkcollectives.streaming.internal.protocol.Cue;
import io.flinkcollectives.streaming.internal.protocol.IntakeId;
import io.flinkcollectives.streaming.internal.protocol.RoundRule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LargeGroupTest implements ConductorStateMachine.Effects {
    private static final int RANKS = 1_000;

    private final List<Cue.Run> cues = new ArrayList<>();
    private final ConductorStateMachine decisions =
            new ConductorStateMachine(
                    new ConductorStateMachine.Settings(
                            List.of(new RoundRule(RoundRule.Type.COUNT, 1, 0, 0)),
                            false,
                            60_000,
                            600_000),
                    this);

    LargeGroupTest() {
        decisions.formed(RANKS, RANKS);
        for (int rank = 0; rank < RANKS; rank++) {
            decisions.acknowledge(rank, new Acknowledgement(0, 0, 0, Long.MAX_VALUE, 0), 0);
            decisions.decide(0);
        }
    }

    private void report(int rank) {
        decisions.progress(
                new IntakeId(0, rank, RANKS),
                new ConductorMessage.Progress(1, 0, 1, 1, ConductorMessage.Lead.FREE));
        decisions.decide(0);
    }

    @Test
    void aRoundTakesOneCueAndEachRankGetsOnlyItsOwnAdmission() throws IOException {
        IntStream.range(0, RANKS).forEach(this::report);

        assertThat(cues).extracting(Cue.Run::rounds).containsExactly(1L);
        List<byte[]> encoded = cues.get(0).encodeForEachRank(RANKS);
        for (int rank = 0; rank < RANKS; rank++) {
            assertThat(((Cue.Run) Cue.CODEC.decode(encoded.get(rank))).admissions())
                    .containsExactly(new Cue.Admission(new IntakeId(0, rank, RANKS), 1));
        }
    }

    @Test
    void aLoneReportIsDealtWithAtTheDeadline() {
        report(7);
        assertThat(cues).isEmpty();
        assertThat(decisions.deadline()).isBetween(1L, 20L);

        decisions.decide(decisions.deadline());

        assertThat(cues).singleElement().satisfies(cue -> assertThat(cue.admissions()).hasSize(1));
    }

    @Override
    public void cue(Cue.Run cue) {
        cues.add(cue);
    }

    @Override
    public void grant(IntakeId intake, ConductorMessage.Grant grant) {}

    @Override
    public void warn(String message) {
        throw new AssertionError(message);
    }
}
