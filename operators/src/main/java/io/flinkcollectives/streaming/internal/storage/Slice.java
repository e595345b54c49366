package io.flinkcollectives.streaming.internal.storage;

import java.util.Iterator;
import java.util.NoSuchElementException;

/** A part of a page that is on the heap. */
record Slice<T>(@SuppressWarnings("ArrayRecordComponent") Object[] values, int from, int to)
        implements Records<T> {
    @Override
    public long size() {
        return (long) to - from;
    }

    @Override
    public Iterator<T> iterator() {
        return new Iterator<>() {
            private int next = from;

            @Override
            public boolean hasNext() {
                return next < to;
            }

            @Override
            @SuppressWarnings("unchecked")
            public T next() {
                if (next >= to) {
                    throw new NoSuchElementException();
                }
                return (T) values[next++];
            }
        };
    }
}
