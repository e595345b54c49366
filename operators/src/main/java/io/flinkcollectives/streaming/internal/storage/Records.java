package io.flinkcollectives.streaming.internal.storage;

import java.util.Iterator;
import java.util.List;
import java.util.function.Function;

/** Records that can be read again and again, in the same order. */
public interface Records<T> extends Iterable<T> {
    long size();

    static <T> Records<T> of(List<T> list) {
        return of(list.size(), list);
    }

    static <T> Records<T> of(long size, Iterable<T> values) {
        return new Records<>() {
            @Override
            public long size() {
                return size;
            }

            @Override
            public Iterator<T> iterator() {
                return values.iterator();
            }
        };
    }

    default <R> Records<R> map(Function<T, R> function) {
        return of(
                size(),
                () ->
                        new Iterator<>() {
                            private final Iterator<T> source = Records.this.iterator();

                            @Override
                            public boolean hasNext() {
                                return source.hasNext();
                            }

                            @Override
                            public R next() {
                                return function.apply(source.next());
                            }
                        });
    }
}
