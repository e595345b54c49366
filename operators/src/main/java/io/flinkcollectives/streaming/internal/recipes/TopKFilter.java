package io.flinkcollectives.streaming.internal.recipes;

import static java.util.Objects.requireNonNull;

import io.flinkcollectives.streaming.Collectives;
import io.flinkcollectives.streaming.Rounds;
import io.flinkcollectives.streaming.internal.graph.Composite;
import io.flinkcollectives.streaming.internal.graph.Parallelism;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import org.apache.flink.api.common.functions.OpenContext;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeutils.TypeSerializer;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.streaming.api.datastream.SingleOutputStreamOperator;
import org.apache.flink.streaming.api.functions.ProcessFunction;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/**
 * Drops a record if k earlier ones of its subtask are at least as great, so that few reach the
 * collective. A record with the latest timestamp so far passes too, since the result gets that. It
 * needs no checkpoint: after a restore it only lets more through.
 */
public final class TopKFilter<T> extends ProcessFunction<T, T> {
    private static final long serialVersionUID = 1L;

    private final TypeInformation<T> type;
    private final int k;
    private final Comparator<? super T> order;
    private transient @Nullable TypeSerializer<T> serializer;
    private transient @Nullable PriorityQueue<T> best;
    private long latest = Long.MIN_VALUE;

    private TopKFilter(TypeInformation<T> type, int k, Comparator<? super T> order) {
        this.type = type;
        this.k = k;
        this.order = order;
    }

    /** Returns the top k of a whole input. */
    public static <T> SingleOutputStreamOperator<List<T>> topK(
            DataStream<T> input, int k, Comparator<? super T> order) {
        SingleOutputStreamOperator<T> filtered =
                Parallelism.ofInput(
                        input,
                        records ->
                                records.process(
                                        new TopKFilter<>(input.getType(), k, order),
                                        input.getType()));
        return Composite.of(
                        Collectives.on(filtered, Rounds.endOfInput())
                                .reduce(new TopK<>(input.getType(), k, order), 0))
                .withParallel("Contenders", filtered.getTransformation());
    }

    @Override
    public void open(OpenContext context) {
        serializer = getRuntimeContext().createSerializer(type).duplicate();
        best = new PriorityQueue<>(order);
    }

    @Override
    public void processElement(T record, Context context, Collector<T> out) {
        Long stamp = context.timestamp();
        boolean isLatest = stamp != null && stamp > latest;
        latest = isLatest ? requireNonNull(stamp) : latest;
        // The queue takes no null.
        if (record == null || joinsTheBest(record) || isLatest) {
            out.collect(record);
        }
    }

    private boolean joinsTheBest(T record) {
        PriorityQueue<T> seen = requireNonNull(best);
        if (seen.size() == k) {
            if (order.compare(record, seen.element()) <= 0) {
                return false;
            }
            seen.remove();
        }
        seen.add(requireNonNull(serializer).copy(record));
        return true;
    }
}
