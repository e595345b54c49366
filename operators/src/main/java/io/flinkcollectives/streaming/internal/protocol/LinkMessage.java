package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.streaming.internal.handover.RecordBatch;

/** What travels on an Intake's own links, to the Conductor and to its Rank. */
public sealed interface LinkMessage {
    MessageCodec<LinkMessage> CODEC = new MessageCodec<>(LinkMessage.class);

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
            implements LinkMessage {}

    /**
     * Conductor to Intake: the totals from which its windows count.
     *
     * @param factor widens the window on units
     * @param answers the number of the last progress that the Conductor has dealt with
     * @param complete whether the Intake has ended and all its records are admitted
     */
    record Grant(long records, long units, long factor, long answers, boolean complete)
            implements LinkMessage {}

    /**
     * Rank to Intake, first.
     *
     * @param folded whether the Intake is to fold its records, and hand over only the folds
     */
    record Attach(boolean byReference, boolean folded) implements LinkMessage {}

    /** Intake to Rank, within a JVM. */
    record Objects(RecordBatch delivery) implements LinkMessage {}

    /** Intake to Rank, between JVMs: a piece of some serialized records. */
    @SuppressWarnings("ArrayRecordComponent")
    record Bytes(byte[] piece, boolean last) implements LinkMessage {}

    /** Intake to Rank, which echoes it: all records have come. Conductor to the keeper: end. */
    record End() implements LinkMessage {}
}
