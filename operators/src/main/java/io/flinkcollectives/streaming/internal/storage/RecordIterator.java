package io.flinkcollectives.streaming.internal.storage;

import java.util.Iterator;

/** An iterator that also knows its records' timestamps. */
public interface RecordIterator<T> extends Iterator<T> {
    long NO_STAMP = Long.MIN_VALUE;

    /** Returns the timestamp of the record that was returned last, or {@link #NO_STAMP}. */
    long stamp();

    /** Tells whether the record that was returned last is surely not the one that is stored. */
    default boolean isCopy() {
        return false;
    }

    /** Returns the iterator itself if it knows timestamps, and else one that gives none. */
    static <T> RecordIterator<T> of(Iterator<T> values) {
        return values instanceof RecordIterator<T> stamped ? stamped : of(values, NO_STAMP);
    }

    /** Gives every value the same timestamp. */
    static <T> RecordIterator<T> of(Iterator<T> values, long stamp) {
        return new RecordIterator<>() {
            @Override
            public boolean hasNext() {
                return values.hasNext();
            }

            @Override
            public T next() {
                return values.next();
            }

            @Override
            public long stamp() {
                return stamp;
            }
        };
    }
}
