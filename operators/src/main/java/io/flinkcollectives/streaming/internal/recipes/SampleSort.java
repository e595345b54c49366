package io.flinkcollectives.streaming.internal.recipes;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.spi.GroupCommunicator;
import io.flinkcollectives.streaming.internal.pending.Round;
import io.flinkcollectives.streaming.internal.program.Emitter;
import io.flinkcollectives.streaming.internal.program.Label;
import io.flinkcollectives.streaming.internal.program.Program;
import io.flinkcollectives.streaming.internal.program.RankServices;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.functions.RuntimeContext;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.jspecify.annotations.Nullable;

/** Sorts a round: samples, partitions the records by range, and sorts each rank's range. */
public final class SampleSort<T, R> implements Program<T, R> {
    private static final long serialVersionUID = 1L;
    private static final TypeInformation<byte[]> BYTES =
            PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO;

    private final TypeInformation<T> type;
    private final Comparator<? super T> order;
    private final Label<T, R> label;
    private transient @Nullable RuntimeContext task;
    private transient @Nullable TypeSerializer<T> serializer;
    private transient @Nullable GroupCommunicator communicator;

    public SampleSort(TypeInformation<T> type, Comparator<? super T> order, Label<T, R> label) {
        this.type = type;
        this.order = order;
        this.label = label;
    }

    @Override
    public void open(RuntimeContext context) {
        task = context;
        serializer = context.createSerializer(type).duplicate();
    }

    @Override
    public void join(RankServices services) {
        communicator = services.communicator();
    }

    @Override
    public boolean keepsStamps() {
        return true;
    }

    @Override
    public boolean isReadyMade() {
        return false;
    }

    @Override
    public boolean run(List<Round<T>> rounds, Emitter<R> out, boolean drain) throws IOException {
        for (Round<T> round : rounds) {
            requireNonNull(communicator).beginRound(round.number());
            sort(round, communicator, out);
            communicator.endRound();
        }
        return true;
    }

    private void sort(Round<T> round, Communicator world, Emitter<R> out) throws IOException {
        Records<T> records = round.records();
        long total = world.allReduce(records.size(), Ops.sum());
        if (total == 0) {
            return;
        }
        TypeSerializer<T> serializer = requireNonNull(this.serializer);
        SortedForm<T> form =
                new SortedForm<>(serializer, order, round.stamp() != RecordIterator.NO_STAMP);
        try (RangeSorter<Object> sorter = form.sorter(requireNonNull(task))) {
            double part = (double) records.size() / total;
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
            RangePartitioner<Object> partitioner =
                    form.partitioner(
                            world.values(BYTES).allGather(sampler.toBytes()),
                            world.rank(),
                            world.size(),
                            sorter.share(),
                            messages -> exchange(world, messages, true, sorter));
            for (RecordIterator<T> rest = records.iterator(); rest.hasNext(); ) {
                partitioner.add(form.of(rest.next(), rest.stamp()));
            }
            while (exchange(world, partitioner.takeMessages(), false, sorter)) {
                // Other ranks still send.
            }
            form.emit(
                    sorter,
                    (record, stamp) -> {
                        out.stamp(stamp, round.stamp());
                        out.collect(label.apply(round.number(), round.window(), record));
                    });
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
