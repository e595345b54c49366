package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.internal.recipes.RecordSampler.Sample;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.common.typeutils.base.LongSerializer;
import org.apache.flink.api.java.tuple.Tuple2;
import org.apache.flink.api.java.typeutils.runtime.TupleSerializer;
import org.apache.flink.util.function.ThrowingConsumer;

/** What a sort moves and compares: the records, or pairs of a record and its timestamp. */
@SuppressWarnings("unchecked")
final class SortedForm<T> {
    private final TypeSerializer<T> records;
    private final boolean stamped;
    private final TypeSerializer<Object> serializer;
    private final Comparator<Object> order;

    SortedForm(TypeSerializer<T> records, Comparator<? super T> order, boolean stamped) {
        this.records = records;
        this.stamped = stamped;
        this.serializer =
                (TypeSerializer<Object>)
                        (stamped
                                ? new TupleSerializer<>(
                                        Tuple2.class,
                                        new TypeSerializer<?>[] {records, LongSerializer.INSTANCE})
                                : records);
        this.order =
                stamped
                        ? (left, right) -> order.compare(pair(left).f0, pair(right).f0)
                        : (Comparator<Object>) order;
    }

    private Tuple2<T, Long> pair(Object sorted) {
        return (Tuple2<T, Long>) sorted;
    }

    Object of(T record, long stamp) {
        return stamped ? Tuple2.of(record, stamp) : record;
    }

    /** Takes what each rank's {@link RecordSampler} has picked of the bare records. */
    RangePartitioner<Object> partitioner(
            List<byte[]> samplers,
            int rank,
            int size,
            long share,
            ThrowingConsumer<List<byte[]>, IOException> onFull)
            throws IOException {
        List<Sample<Object>> samples = new ArrayList<>();
        for (Sample<T> sample : RecordSampler.read(samplers, records)) {
            samples.add(new Sample<>(of(sample.record(), 0), sample.position(), sample.weight()));
        }
        return new RangePartitioner<>(samples, serializer, order, rank, size, 1, share, onFull);
    }

    RangeSorter<Object> sorter(RuntimeContext task) {
        return new RangeSorter<>(serializer, order, task);
    }

    void emit(RangeSorter<Object> sorter, ObjLongConsumer<T> out) throws IOException {
        sorter.emit(
                stamped
                        ? sorted -> out.accept(pair(sorted).f0, pair(sorted).f1)
                        : sorted -> out.accept((T) sorted, RecordIterator.NO_STAMP));
    }
}
