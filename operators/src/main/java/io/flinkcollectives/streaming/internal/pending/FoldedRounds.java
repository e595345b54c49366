package io.flinkcollectives.streaming.internal.pending;

import io.flinkcollectives.streaming.internal.storage.Records;
import java.util.AbstractList;
import java.util.List;
import java.util.RandomAccess;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive rounds of one fold each, or none. A reduction reads them without making a {@link
 * Round} for each, which would cost more than a small fold.
 */
public final class FoldedRounds<E> extends AbstractList<Round<E>> implements RandomAccess {
    private final long first;
    private final List<@Nullable E> folds;
    private final long[] stamps;

    FoldedRounds(long first, List<@Nullable E> folds, long[] stamps) {
        this.first = first;
        this.folds = folds;
        this.stamps = stamps;
    }

    /** Returns each round's fold, or null. Whoever changes the list may read no more rounds. */
    public List<@Nullable E> folds() {
        return folds;
    }

    public long number(int index) {
        return first + index;
    }

    /** Returns the rounds' timestamps, which may be changed. */
    public long[] stamps() {
        return stamps;
    }

    @Override
    public Round<E> get(int index) {
        E fold = folds.get(index);
        return new Round<>(
                number(index),
                Records.of(fold == null ? List.of() : List.of(fold)),
                stamps[index],
                null);
    }

    @Override
    public int size() {
        return stamps.length;
    }
}
