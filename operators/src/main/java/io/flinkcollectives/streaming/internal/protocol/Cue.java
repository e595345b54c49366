package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Secret;
import java.util.List;

/** What the Conductor broadcasts. Every Rank reads the same cues between the same barriers. */
public sealed interface Cue {
    MessageCodec<Cue> CODEC = new MessageCodec<>(Cue.class);

    /**
     * The first cue of an attempt: where the ranks register.
     *
     * @param inputs those of the groups' inputs that had not ended before this attempt
     */
    record Welcome(Address hub, Secret secret, List<EdgeMessage.Opened> inputs) implements Cue {}

    /**
     * A checkpoint's barrier comes next. A Rank may skip the snapshot of an aborted checkpoint, but
     * not this, so here the ranks can find out what is equal on all. It is not acknowledged.
     */
    record BeforeBarrier(long checkpointId) implements Cue {}

    /** Takes so many more records of one Intake. */
    record Admission(IntakeId origin, long records) {}

    /**
     * Admits records and, if it {@code runsRounds}, runs what is due for a moment. Every Rank
     * acknowledges it.
     *
     * @param rounds how many more count or marker rounds are due
     * @param clock the Conductor's time
     * @param last whether all input has ended, so that all that is left is due
     * @param drain whether loops must end at once
     */
    record Run(
            List<EdgeMessage.Introduction> introductions,
            List<Admission> admissions,
            boolean runsRounds,
            long rounds,
            long clock,
            long watermark,
            boolean idle,
            boolean last,
            boolean drain)
            implements Cue {}
}
