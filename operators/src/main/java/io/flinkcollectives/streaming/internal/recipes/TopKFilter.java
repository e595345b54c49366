package io.flinkcollectives.streaming.internal.recipes;

import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Rounds;
import io.flinkcollectives.streaming.internal.graph.Composite;
import io.flinkcollectives.streaming.internal.graph.Parallelism;
import io.flinkcollectives.streaming.internal.task.OperatorFactory;
import io.flinkcollectives.streaming.internal.task.TaskOperator;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.operators.StreamOperatorParameters;
import org.apache.flink.streaming.runtime.streamrecord.StreamRecord;
import org.jspecify.annotations.Nullable;

/**
 * Drops a record if k earlier ones of its subtask are at least as great, so that few reach the
 * collective. A record with the latest timestamp so far passes too, since the result gets that. It
 * needs no checkpoint: after a restore it only lets more through.
 */
public final class TopKFilter<T> extends TaskOperator<T, T> {
    private static final long serialVersionUID = 1L;

    private final int k;
    private final transient Comparator<? super T> order;
    private final transient TypeSerializer<T> serializer;
    private final transient PriorityQueue<T> best;

    /** The least of the best, once there are k. */
    private transient @Nullable T least;

    private long latest = Long.MIN_VALUE;

    private TopKFilter(
            StreamOperatorParameters<T> parameters,
            TypeInformation<T> type,
            int k,
            Comparator<? super T> order) {
        super(parameters);
        this.k = k;
        this.order = order;
        this.serializer = serializerOf(type);
        this.best = new PriorityQueue<>(order);
    }

    /** Returns the top k of a whole input. */
    public static <T> SingleOutputStreamOperator<List<T>> topK(
            DataStream<T> input, int k, Comparator<? super T> order) {
        TypeInformation<T> type = input.getType();
        OperatorFactory<T, T> filter =
                new OperatorFactory<>(
                        TopKFilter.class,
                        parameters -> new TopKFilter<>(parameters, type, k, order));
        SingleOutputStreamOperator<T> filtered =
                Parallelism.ofInput(
                        input, records -> records.transform("Contenders", type, filter));
        return Composite.of(
                        Collectives.on(filtered, Rounds.endOfInput())
                                .reduce(new TopK<>(type, k, order), 0))
                .withParallel("Contenders", filtered.getTransformation());
    }

    @Override
    public void processElement(StreamRecord<T> element) {
        T record = element.getValue();
        // The queue takes no null.
        boolean contends = record != null && (least == null || order.compare(record, least) > 0);
        if (contends) {
            best.add(serializer.copy(record));
            if (best.size() > k) {
                best.remove();
            }
            least = best.size() == k ? best.element() : null;
        }
        boolean isLatest = element.hasTimestamp() && element.getTimestamp() > latest;
        if (isLatest) {
            latest = element.getTimestamp();
        }
        if (contends || isLatest || record == null) {
            output.collect(element);
        }
    }

    @Override
    public void close() throws Exception {
        best.clear();
        least = null;
        super.close();
    }
}
