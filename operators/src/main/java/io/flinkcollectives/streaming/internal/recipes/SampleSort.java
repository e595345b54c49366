package io.flinkcollectives.streaming.internal.recipes;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.RichCollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.io.IOException;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** Sorts a round: samples, partitions the records by range, and sorts each rank's range. */
public final class SampleSort<T> extends RichCollectiveFunction<T, T> {
    private static final long serialVersionUID = 1L;

    private final TypeInformation<T> type;
    private final Comparator<? super T> order;
    private transient @Nullable TypeSerializer<T> serializer;

    public SampleSort(TypeInformation<T> type, Comparator<? super T> order) {
        this.type = type;
        this.order = order;
    }

    @Override
    public void open(OpenContext context) {
        serializer = getRuntimeContext().createSerializer(type).duplicate();
    }

    @Override
    public void process(Iterable<T> records, RoundContext context, Collector<T> out)
            throws IOException {
        Communicator world = context.communicator();
        long total = world.allReduce(context.recordCount(), Ops.sum());
        if (total == 0) {
            return;
        }
        TypeSerializer<T> serializer = requireNonNull(this.serializer);
        Communicator.Values<byte[]> bytes =
                world.values(PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);
        double share = (double) context.recordCount() / total;
        RecordSampler<T> sampler =
                new RecordSampler<>(
                        serializer,
                        world.rank(),
                        (long) Math.ceil(share * world.size() * RecordSampler.SAMPLES_PER_RANGE),
                        (long) (share * RecordSampler.MAX_BYTES));
        for (T record : records) {
            sampler.add(record);
        }
        RangePartitioner<T> partitioner =
                new RangePartitioner<>(
                        bytes.allGather(sampler.toBytes()),
                        serializer,
                        order,
                        world.rank(),
                        world.size(),
                        1);
        try (RangeSorter<T> sorter = new RangeSorter<>(serializer, order, getRuntimeContext())) {
            Iterator<T> rest = records.iterator();
            do {
                while (rest.hasNext() && !partitioner.isFull()) {
                    partitioner.add(rest.next());
                }
                List<byte[]> messages = bytes.allToAll(partitioner.takeMessages());
                for (int source = 0; source < messages.size(); source++) {
                    sorter.add(source, messages.get(source));
                }
            } while (world.allReduce(rest.hasNext() ? 1 : 0, Ops.max()) > 0);
            sorter.emit(out::collect);
        }
    }
}
