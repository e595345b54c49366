package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Secret;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * What the Conductor sends to all Ranks. Every Rank reads the same cues between the same barriers.
 */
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
     * @param awaitsSets whether due rounds must wait, as a broadcast set has not ended
     * @param sideInputs the sides of those side inputs of which any rank admits records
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
            boolean drain,
            boolean awaitsSets,
            List<Integer> sideInputs)
            implements Cue {
        /** Returns this cue for each rank of a group, with only what concerns its own Intakes. */
        private List<Run> forEachRank(int size) {
            List<Run> cues = new ArrayList<>(size);
            while (cues.size() < size) {
                cues.add(
                        new Run(
                                new ArrayList<>(0),
                                new ArrayList<>(1),
                                runsRounds,
                                rounds,
                                clock,
                                watermark,
                                idle,
                                last,
                                drain,
                                awaitsSets,
                                sideInputs));
            }
            introductions.forEach(
                    intake -> cues.get(intake.origin().rank(size)).introductions.add(intake));
            admissions.forEach(
                    admission -> cues.get(admission.origin.rank(size)).admissions.add(admission));
            return cues;
        }

        public List<byte[]> encodeForEachRank(int size) throws IOException {
            List<byte[]> encoded = new ArrayList<>(size);
            for (Run cue : forEachRank(size)) {
                encoded.add(CODEC.encode(cue));
            }
            return encoded;
        }
    }
}
