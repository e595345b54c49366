package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.spi.MessageCodec;

/** What a Rank holds. It tells the Conductor once it has joined, and after each cue. */
public record Acknowledgement(long waitingRounds, long openRecords, boolean looping) {
    public static final MessageCodec<Acknowledgement> CODEC =
            new MessageCodec<>(Acknowledgement.class);
}
