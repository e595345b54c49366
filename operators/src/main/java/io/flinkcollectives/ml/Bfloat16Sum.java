package io.flinkcollectives.ml;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Request;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * Sums bfloat16 values over all ranks, and rounds once. Each rank gets one block of everyone's
 * values, adds them as floats, and hands the result to all. An all-reduce would round every partial
 * sum, and a large one would no longer notice what a rank adds.
 */
final class Bfloat16Sum {
    /** Shorter blocks cost less than their messages, so other ranks may relay them. */
    private static final int DIRECT_BLOCK_LENGTH = 256;

    /** This rank's values and then the sum, padded to equal blocks. */
    final short[] values;

    private final short[] received;
    private final float[] blockSum;
    private final Buffer<short[]> send;

    Bfloat16Sum(int length, int ranks) {
        int block = (int) ((length + ranks - 1L) / ranks);
        this.values = new short[Math.multiplyExact(block, ranks)];
        this.received = new short[values.length];
        this.blockSum = new float[block];
        int[] counts = new int[ranks];
        Arrays.fill(counts, block);
        // Blocks with counts go straight to their ranks, so that each byte is sent once.
        this.send =
                block < DIRECT_BLOCK_LENGTH ? Buffer.of(values) : Buffer.of(values).blocks(counts);
    }

    /** Sends each block to its rank. Returns null if it has waited for that. */
    @Nullable Request start(Communicator communicator, boolean wait) {
        if (!wait) {
            return communicator.allToAllAsync(send, Buffer.of(received));
        }
        communicator.allToAll(send, Buffer.of(received));
        return null;
    }

    /** Puts the sum into {@link #values}, once the blocks have arrived. */
    void finish(Communicator communicator) {
        int block = blockSum.length;
        Arrays.fill(blockSum, -0f);
        for (int at = 0; at < received.length; at += block) {
            for (int i = 0; i < block; i++) {
                blockSum[i] += Bfloat16.toFloat(received[at + i]);
            }
        }
        int own = communicator.rank() * block;
        for (int i = 0; i < block; i++) {
            values[own + i] = Bfloat16.round(blockSum[i]);
        }
        communicator.allGather(Buffer.of(values).slice(own, block), Buffer.of(values));
    }
}
