package io.flinkcollectives.streaming.internal.storage;

import java.io.IOException;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.function.Function;
import org.apache.flink.api.common.typeutils.TypeSerializer;

/** Records that can be read again and again, in the same order. */
public interface Records<T> extends Iterable<T> {
    long size();

    @Override
    RecordIterator<T> iterator();

    /** Returns about how much heap the largest record takes, or 0 if that is not known. */
    default long largestBytes() {
        return 0;
    }

    default void addTo(List<? super T> list) {
        forEach(list::add);
    }

    /** Moves a log's records to its spill files, where they can still be read. */
    default void leaveHeap() throws IOException {}

    /** Writes the records for a checkpoint. A log's full pages are serialized only once. */
    default void writeTo(FrozenBytes out, TypeSerializer<T> serializer) throws IOException {
        Nullables.writeAll(this, serializer, out.out());
    }

    /** Returns the records of these parts, in turn. */
    static <T> Records<T> concat(List<Records<T>> parts) {
        long size = parts.stream().mapToLong(Records::size).sum();
        return new Records<>() {
            @Override
            public long size() {
                return size;
            }

            @Override
            public RecordIterator<T> iterator() {
                return new Concatenation<>(parts);
            }

            @Override
            public long largestBytes() {
                LongSummaryStatistics largest =
                        parts.stream().mapToLong(Records::largestBytes).summaryStatistics();
                return largest.getMin() == 0 ? 0 : Math.max(0, largest.getMax());
            }

            @Override
            public void addTo(List<? super T> list) {
                parts.forEach(part -> part.addTo(list));
            }

            @Override
            public void leaveHeap() throws IOException {
                for (Records<T> part : parts) {
                    part.leaveHeap();
                }
            }

            @Override
            public void writeTo(FrozenBytes out, TypeSerializer<T> serializer) throws IOException {
                for (Records<T> part : parts) {
                    part.writeTo(out, serializer);
                }
            }
        };
    }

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
            public RecordIterator<T> iterator() {
                return RecordIterator.of(values.iterator());
            }
        };
    }

    default <R> Records<R> map(Function<T, R> function) {
        Records<T> records = this;
        return new Records<>() {
            @Override
            public long size() {
                return records.size();
            }

            @Override
            public void leaveHeap() throws IOException {
                records.leaveHeap();
            }

            @Override
            public RecordIterator<R> iterator() {
                RecordIterator<T> source = records.iterator();
                return new RecordIterator<>() {
                    @Override
                    public boolean hasNext() {
                        return source.hasNext();
                    }

                    @Override
                    public R next() {
                        return function.apply(source.next());
                    }

                    @Override
                    public long stamp() {
                        return source.stamp();
                    }
                };
            }
        };
    }
}
