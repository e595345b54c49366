package io.flinkcollectives.streaming.internal.handover;

import io.flinkcollectives.spi.MessageCodec;

/** What travels between an Intake's {@link Outlet} and its Rank's {@link Inlet}. */
public sealed interface HandOverMessage {
    MessageCodec<HandOverMessage> CODEC = new MessageCodec<>(HandOverMessage.class);

    /** Rank to Intake, first. */
    record Attach(boolean byReference, Form form) implements HandOverMessage {}

    /** What an Intake hands over. */
    enum Form {
        RECORDS,
        /** Only the folds of its records. */
        FOLDS,
        /** Small records, serialized even within a JVM, since the Rank keeps them so. */
        PACKED
    }

    /** Intake to Rank, within a JVM: records, and about how large they are in all and at most. */
    record Objects(RecordBatch delivery, long bytes, long largestBytes)
            implements HandOverMessage {}

    /** Intake to Rank, between JVMs: a piece of some serialized records. */
    @SuppressWarnings("ArrayRecordComponent")
    record Bytes(byte[] piece, boolean last) implements HandOverMessage {}

    /** Intake to Rank, in place of {@link Bytes} that hold only whole records of a fixed length. */
    @SuppressWarnings("ArrayRecordComponent")
    record Packed(byte[] bytes, int count, long earliestStamp, long latestStamp)
            implements HandOverMessage {}

    /** Intake to Rank: the watermark by which the next records are late, whatever the group's. */
    record Passed(long watermark) implements HandOverMessage {}

    /** Rank to Intake, now and then: how many bytes in all no longer wait in the inlet. */
    record Taken(long bytes) implements HandOverMessage {}

    /** Intake to Rank, which echoes it: all records have come. */
    record End() implements HandOverMessage {}
}
