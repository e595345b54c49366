package io.flinkcollectives.streaming.internal.handover;

import io.flinkcollectives.spi.MessageCodec;

/** What travels between an Intake's {@link Outlet} and its Rank's {@link Inlet}. */
public sealed interface HandOverMessage {
    MessageCodec<HandOverMessage> CODEC = new MessageCodec<>(HandOverMessage.class);

    /**
     * Rank to Intake, first.
     *
     * @param folded whether the Intake is to fold its records, and hand over only the folds
     */
    record Attach(boolean byReference, boolean folded) implements HandOverMessage {}

    /** Intake to Rank, within a JVM: records, and about how large they are. */
    record Objects(RecordBatch delivery, long bytes) implements HandOverMessage {}

    /** Intake to Rank, between JVMs: a piece of some serialized records. */
    @SuppressWarnings("ArrayRecordComponent")
    record Bytes(byte[] piece, boolean last) implements HandOverMessage {}

    /** Rank to Intake, now and then: how many bytes in all no longer wait in the inlet. */
    record Taken(long bytes) implements HandOverMessage {}

    /** Intake to Rank, which echoes it: all records have come. */
    record End() implements HandOverMessage {}
}
