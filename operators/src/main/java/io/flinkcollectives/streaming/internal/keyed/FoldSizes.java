package io.flinkcollectives.streaming.internal.keyed;

import io.flinkcollectives.streaming.internal.storage.SizeEstimator;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** Follows the sizes of a table's folds as they change. */
final class FoldSizes<A> {
    /** A fold is measured so often while its changes double, so that a hot key costs little. */
    private static final int MEASUREMENTS = 8;

    private final SizeEstimator<A> estimator;
    private long[] sizes = {};
    private int[] changes = {};
    private long total;

    FoldSizes(SizeEstimator<A> estimator) {
        this.estimator = estimator;
    }

    /** Notes a fold's new value, and returns the size of all that were noted. */
    long note(int index, @Nullable A fold) {
        if (index >= sizes.length) {
            sizes = Arrays.copyOf(sizes, 2 * index + 1);
            changes = Arrays.copyOf(changes, sizes.length);
        }
        int count = ++changes[index];
        if (count <= MEASUREMENTS
                || (count & (Integer.highestOneBit(count) / MEASUREMENTS - 1)) == 0) {
            forget(index);
            sizes[index] = estimator.sizeOf(fold);
            total += sizes[index];
        }
        return total;
    }

    void forget(int index) {
        total -= sizes[index];
        sizes[index] = 0;
    }
}
