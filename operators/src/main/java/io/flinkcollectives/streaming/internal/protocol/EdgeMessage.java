package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.spi.Address;
import io.flinkcollectives.spi.MessageCodec;
import io.flinkcollectives.spi.Secret;

/** What travels on Flink's edge to the Conductor, in order with barriers and watermarks. */
public sealed interface EdgeMessage {
    MessageCodec<EdgeMessage> CODEC = new MessageCodec<>(EdgeMessage.class);

    /** An Intake's first message: the two numbers by which Flink picks the Intake for a key. */
    record Opened(int side, int parallelism, int maxParallelism) implements EdgeMessage {}

    /** An Intake has its first record, and waits for the Conductor and its Rank to connect. */
    record Introduction(IntakeId origin, Address forConductor, Address forRank, Secret secret)
            implements EdgeMessage {}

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

    /**
     * The status of an Intake behind a shuffle. As Flink's own status, it would let the others'
     * watermarks pass records that this Intake has yet to read.
     */
    record Idleness(IntakeId origin, boolean idle) implements EdgeMessage {}
}
