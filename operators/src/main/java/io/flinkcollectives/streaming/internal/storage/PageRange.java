package io.flinkcollectives.streaming.internal.storage;

import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import org.jspecify.annotations.Nullable;

/** A part of a page that is on the heap. */
@SuppressWarnings("ArrayRecordComponent")
record PageRange<T>(Object[] values, long @Nullable [] stamps, int from, int to, long largestBytes)
        implements Records<T> {
    @Override
    public long size() {
        return (long) to - from;
    }

    @Override
    @SuppressWarnings("unchecked")
    public void addTo(List<? super T> list) {
        if (to - from == 1) {
            list.add((T) values[from]);
        } else {
            list.addAll((List<T>) Arrays.asList(Arrays.copyOfRange(values, from, to)));
        }
    }

    @Override
    public RecordIterator<T> iterator() {
        return new RecordIterator<>() {
            private int next = from;

            @Override
            public long stamp() {
                return stamps == null || next == from ? NO_STAMP : stamps[next - 1];
            }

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
