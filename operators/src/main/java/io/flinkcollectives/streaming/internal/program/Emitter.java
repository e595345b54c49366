package io.flinkcollectives.streaming.internal.program;

import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.util.Iterator;
import org.apache.flink.util.Collector;
import org.apache.flink.util.OutputTag;

/** Where a program's results go. */
public interface Emitter<R> extends Collector<R> {
    /** Gives the results from now on this timestamp, or none. */
    void stamp(long timestamp);

    /**
     * Returns the same records. Reading one gives the results from then on its timestamp, or the
     * round's if it has none.
     */
    default <T> Iterable<T> following(Iterable<T> records, long roundStamp) {
        if (roundStamp == RecordIterator.NO_STAMP) {
            return records;
        }
        return () ->
                new Iterator<>() {
                    private final RecordIterator<T> rest = RecordIterator.of(records.iterator());

                    @Override
                    public boolean hasNext() {
                        return rest.hasNext();
                    }

                    @Override
                    public T next() {
                        T record = rest.next();
                        stamp(rest.stamp(), roundStamp);
                        return record;
                    }
                };
    }

    /** Gives the results from now on a record's timestamp, or its round's if it has none. */
    default void stamp(long own, long roundStamp) {
        stamp(own == RecordIterator.NO_STAMP ? roundStamp : own);
    }

    <X> void output(OutputTag<X> tag, X value);

    @Override
    default void close() {}
}
