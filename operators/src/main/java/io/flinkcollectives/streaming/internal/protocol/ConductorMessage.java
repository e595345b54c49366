package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.spi.MessageCodec;

/** What travels on the Conductor's channels to the Intakes and the keeper. */
public sealed interface ConductorMessage {
    MessageCodec<ConductorMessage> CODEC = new MessageCodec<>(ConductorMessage.class);

    /** Why an Intake that is ahead of the other ranks takes no more records, if it does not. */
    enum Lead {
        FREE,
        HELD,
        CAPPED
    }

    /**
     * Intake to Conductor: its totals. It sends the next only after a grant, unless it is held.
     *
     * @param marks how many marks went before, all of which must pass before these totals count
     */
    record Progress(long number, long marks, long records, long units, Lead lead)
            implements ConductorMessage {}

    /**
     * Conductor to Intake: the totals from which its credit counts.
     *
     * @param factor widens the lead that it may have
     * @param answers the number of the last progress that the Conductor has dealt with
     * @param lastsUntil the checkpoint at whose barrier the credit ends, or {@link #NO_END}
     * @param complete whether the Intake has ended and all its records are admitted
     */
    record Grant(
            long records, long units, long factor, long answers, long lastsUntil, boolean complete)
            implements ConductorMessage {
        public static final long NO_END = Long.MAX_VALUE;

        /** What an Intake has before the Conductor's first word. */
        public static final Grant FIRST = new Grant(0, 0, 1, 0, NO_END, false);
    }

    /** Conductor to keeper: first to stay open, and later to end. */
    record Keep(boolean open) implements ConductorMessage {}

    /** Keeper to Conductor: a checkpoint has begun, which held Intakes may not have seen. */
    record CheckpointBegun(long id) implements ConductorMessage {}
}
