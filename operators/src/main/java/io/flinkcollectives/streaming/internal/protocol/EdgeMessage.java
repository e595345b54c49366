package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.internal.net.Address;
import io.flinkcollectives.internal.net.RecordCodec;
import io.flinkcollectives.internal.net.Secret;

/** What travels on Flink's edge to the Conductor, in order with barriers and watermarks. */
public sealed interface EdgeMessage {
    RecordCodec<EdgeMessage> CODEC = new RecordCodec<>(EdgeMessage.class);

    /** An Intake has its first record, and waits for the Conductor and its Rank to connect. */
    record Introduction(IntakeId origin, Address address, Secret secret) implements EdgeMessage {}

    /**
     * An Intake's totals at a point of its stream: before a barrier, around a watermark, or at the
     * end.
     *
     * @param barrier the checkpoint whose barrier comes next, or {@link #NO_BARRIER}
     */
    record Mark(IntakeId origin, long records, long units, long barrier, boolean ended)
            implements EdgeMessage {
        public static final long NO_BARRIER = -1;
    }

    /** The source that keeps the Conductor's input open says where to release it. */
    record Keeper(Address address, Secret secret) implements EdgeMessage {}
}
