package io.flinkcollectives.streaming.internal.recipes;

import static org.apache.flink.util.Preconditions.checkState;

import io.flinkcollectives.streaming.internal.graph.Composite;
import io.flinkcollectives.streaming.internal.graph.Parallelism;
import io.flinkcollectives.streaming.internal.graph.RouteChoice;
import io.flinkcollectives.streaming.internal.storage.HeapBudget;
import io.flinkcollectives.streaming.internal.storage.RecordIterator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.AbstractStreamOperator;
import org.apache.flink.streaming.api.operators.BoundedMultiInput;
import org.apache.flink.streaming.api.operators.BoundedOneInput;
import org.apache.flink.streaming.api.operators.InputSelectable;
import org.apache.flink.streaming.api.operators.InputSelection;
import org.apache.flink.streaming.api.operators.OneInputStreamOperator;
import org.apache.flink.streaming.api.operators.TwoInputStreamOperator;
import org.apache.flink.streaming.api.transformations.PartitionTransformation;
import org.apache.flink.streaming.api.transformations.StreamExchangeMode;
import org.apache.flink.streaming.api.watermark.Watermark;
import org.apache.flink.streaming.runtime.partitioner.ForwardPartitioner;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.apache.flink.util.IOUtils;
import org.apache.flink.util.OutputTag;
import org.jspecify.annotations.Nullable;

/**
 * The steps of {@link SampleSort} as three operators, for BATCH mode, where ranks never run at
 * once. The records wait on a blocking edge until all samples are in.
 *
 * <pre>
 * Sampler[P] --samples (broadcast), records (forward)--> Dealer[P] --messages--> Sorter[P]
 * </pre>
 */
public final class BatchSort {
    private static final OutputTag<byte[]> SAMPLES =
            new OutputTag<>("samples", PrimitiveArrayTypeInfo.BYTE_PRIMITIVE_ARRAY_TYPE_INFO);

    private BatchSort() {}

    public static <T> SingleOutputStreamOperator<T> of(
            DataStream<T> input, Comparator<? super T> order) {
        TypeInformation<T> type = input.getType();
        SingleOutputStreamOperator<T> sampled =
                Parallelism.ofInput(
                        input, records -> records.transform("Sampler", type, new Sampling<>(type)));
        DataStream<T> waiting =
                new DataStream<>(
                        input.getExecutionEnvironment(),
                        new PartitionTransformation<>(
                                sampled.getTransformation(),
                                new ForwardPartitioner<>(),
                                StreamExchangeMode.BATCH));
        SingleOutputStreamOperator<Tuple3<Integer, Integer, byte[]>> dealt =
                sampled.getSideOutput(SAMPLES)
                        .broadcast()
                        .connect(waiting)
                        .transform(
                                "Dealer",
                                Types.TUPLE(Types.INT, Types.INT, SAMPLES.getTypeInfo()),
                                new Dealing<>(type, order));
        SingleOutputStreamOperator<T> sorted =
                Parallelism.tied(
                                RouteChoice.requiringBatch(
                                        "sort",
                                        dealt.partitionCustom(
                                                (Integer destination, int size) ->
                                                        destination % size,
                                                message -> message.f0)),
                                dealt.getTransformation())
                        .transform("Sorter", type, new Sorting<>(type, order));
        Parallelism.copy(sampled.getTransformation(), dealt.getTransformation());
        Parallelism.copy(sampled.getTransformation(), sorted.getTransformation());
        return Composite.of(sorted)
                .withParallel("Sampler", sampled.getTransformation())
                .withParallel("Dealer", dealt.getTransformation());
    }

    /**
     * An operator whose results come at the end. Its messages carry the latest timestamp of the
     * sort's input, which tells all steps whether the records have any.
     */
    private abstract static class Step<T, OUT> extends AbstractStreamOperator<OUT> {
        private static final long serialVersionUID = 1L;

        private final TypeInformation<T> type;
        private long latest = Long.MIN_VALUE;

        Step(TypeInformation<T> type) {
            this.type = type;
        }

        final TypeSerializer<T> serializer() {
            return getRuntimeContext().createSerializer(type).duplicate();
        }

        final int rank() {
            return getRuntimeContext().getTaskInfo().getIndexOfThisSubtask();
        }

        final int size() {
            return getRuntimeContext().getTaskInfo().getNumberOfParallelSubtasks();
        }

        final <V> V take(StreamRecord<V> element) {
            latest = Math.max(latest, element.getTimestamp());
            return element.getValue();
        }

        final SortedForm<T> form(Comparator<? super T> order) {
            return new SortedForm<>(serializer(), order, latest != RecordIterator.NO_STAMP);
        }

        final <V> StreamRecord<V> stamped(V value) {
            return stamped(value, latest);
        }

        final <V> StreamRecord<V> stamped(V value, long own) {
            return latest == RecordIterator.NO_STAMP
                    ? new StreamRecord<>(value)
                    : new StreamRecord<>(value, own == RecordIterator.NO_STAMP ? latest : own);
        }

        /** No watermark may go ahead of the results. */
        @Override
        public final void processWatermark(Watermark mark) {}
    }

    @SuppressWarnings("NullAway.Init")
    private static final class Sampling<T> extends Step<T, T>
            implements OneInputStreamOperator<T, T>, BoundedOneInput {
        private static final long serialVersionUID = 1L;

        private transient RecordSampler<T> sampler;

        Sampling(TypeInformation<T> type) {
            super(type);
        }

        @Override
        public void open() throws Exception {
            super.open();
            // This subtask cannot know its share of the records, so it allows for a large one.
            sampler =
                    new RecordSampler<>(
                            serializer(),
                            rank(),
                            size(),
                            (long) RecordSampler.SAMPLES_PER_RANGE * Math.min(size(), 8),
                            1.0 / size(),
                            HeapBudget.JVM.share());
        }

        @Override
        public void processElement(StreamRecord<T> element) throws IOException {
            sampler.add(take(element));
            output.collect(element);
        }

        @Override
        public void endInput() throws IOException {
            output.collect(SAMPLES, stamped(sampler.toBytes()));
        }
    }

    /** Emits destination, source and message. */
    @SuppressWarnings("NullAway.Init")
    private static final class Dealing<T> extends Step<T, Tuple3<Integer, Integer, byte[]>>
            implements TwoInputStreamOperator<byte[], T, Tuple3<Integer, Integer, byte[]>>,
                    InputSelectable,
                    BoundedMultiInput {
        private static final long serialVersionUID = 1L;

        private final Comparator<? super T> order;
        private final List<byte[]> samplers = new ArrayList<>();
        private transient SortedForm<T> form;
        private transient RangePartitioner<Object> partitioner;

        Dealing(TypeInformation<T> type, Comparator<? super T> order) {
            super(type);
            this.order = order;
        }

        @Override
        public InputSelection nextSelection() {
            return partitioner == null ? InputSelection.FIRST : InputSelection.SECOND;
        }

        @Override
        public void processElement1(StreamRecord<byte[]> element) {
            samplers.add(take(element));
        }

        @Override
        public void processElement2(StreamRecord<T> element) throws IOException {
            partitioner.add(form.of(element.getValue(), element.getTimestamp()));
        }

        @Override
        public void endInput(int input) throws IOException {
            if (input == 1) {
                form = form(order);
                partitioner =
                        form.partitioner(
                                samplers, rank(), size(), HeapBudget.JVM.share(), this::send);
                samplers.clear();
            } else {
                send(partitioner.takeMessages());
            }
        }

        private void send(List<byte[]> messages) {
            for (int destination = 0; destination < messages.size(); destination++) {
                output.collect(stamped(Tuple3.of(destination, rank(), messages.get(destination))));
            }
        }
    }

    @SuppressWarnings("NullAway.Init")
    private static final class Sorting<T> extends Step<T, T>
            implements OneInputStreamOperator<Tuple3<Integer, Integer, byte[]>, T>,
                    BoundedOneInput {
        private static final long serialVersionUID = 1L;

        private final Comparator<? super T> order;
        private transient SortedForm<T> form;
        private transient @Nullable RangeSorter<Object> sorter;

        Sorting(TypeInformation<T> type, Comparator<? super T> order) {
            super(type);
            this.order = order;
        }

        @Override
        public void processElement(StreamRecord<Tuple3<Integer, Integer, byte[]>> element)
                throws IOException {
            Tuple3<Integer, Integer, byte[]> message = take(element);
            checkState(
                    message.f0 == rank(),
                    "The operators of sort need the same parallelism. Override all or none.");
            if (sorter == null) {
                form = form(order);
                sorter = form.sorter(getRuntimeContext());
            }
            sorter.add(message.f1, message.f2);
        }

        @Override
        public void endInput() throws IOException {
            if (sorter != null) {
                form.emit(sorter, (record, stamp) -> output.collect(stamped(record, stamp)));
            }
            output.emitWatermark(Watermark.MAX_WATERMARK);
        }

        @Override
        public void close() throws Exception {
            IOUtils.closeQuietly(sorter);
            super.close();
        }
    }
}
