package io.flinkcollectives.streaming.internal.recipes;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.streaming.RichCollectiveFunction;
import io.flinkcollectives.streaming.RoundContext;
import java.io.IOException;
import java.util.Comparator;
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
    private static final TypeInformation<byte[]> BYTES =
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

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
        try (RangeSorter<T> sorter = new RangeSorter<>(serializer, order, getRuntimeContext())) {
            double part = (double) context.recordCount() / total;
            RecordSampler<T> sampler =
                    new RecordSampler<>(
                            serializer,
                            world.rank(),
                            world.size(),
                            (long) Math.ceil(part * world.size() * RecordSampler.SAMPLES_PER_RANGE),
                            part,
                            sorter.share());
            for (T record : records) {
                sampler.add(record);
            }
            RangePartitioner<T> partitioner =
                    new RangePartitioner<>(
                            RecordSampler.read(
                                    world.values(BYTES).allGather(sampler.toBytes()), serializer),
                            serializer,
                            order,
                            world.rank(),
                            world.size(),
                            1,
                            sorter.share(),
                            messages -> exchange(world, messages, true, sorter));
            for (T record : records) {
                partitioner.add(record);
            }
            while (exchange(world, partitioner.takeMessages(), false, sorter)) {
                // Other ranks still send.
            }
            sorter.emit(out::collect);
        }
    }

    /** Tells whether any rank has more. */
    private static boolean exchange(
            Communicator world, List<byte[]> sent, boolean hasMore, RangeSorter<?> sorter)
            throws IOException {
        List<byte[]> messages = world.values(BYTES).allToAll(sent);
        for (int source = 0; source < messages.size(); source++) {
            sorter.add(source, messages.get(source));
        }
        return world.allReduce(hasMore ? 1 : 0, Ops.max()) > 0;
    }
}
