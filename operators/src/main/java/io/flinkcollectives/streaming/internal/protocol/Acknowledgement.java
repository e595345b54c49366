package io.flinkcollectives.streaming.internal.protocol;

import io.flinkcollectives.spi.MessageCodec;

/**
 * Where a Rank stands. It tells the Conductor once it has joined, and after each cue.
 *
 * @param roundsRun how many rounds have ended
 * @param waitingRounds the full count or marker rounds that are not due
 * @param openRecords the records of the count or marker round that is still filling
 * @param nextWindowEnd the end of its first window that is not due, or {@link Long#MAX_VALUE}
 * @param dueRounds the rounds that are due or half done, which another cue must go on with; at
 *     least 1 while late records wait
 */
public record Acknowledgement(
        long roundsRun, long waitingRounds, long openRecords, long nextWindowEnd, long dueRounds) {
    public static final MessageCodec<Acknowledgement> CODEC =
            new MessageCodec<>(Acknowledgement.class);
}
