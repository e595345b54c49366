package io.flinkcollectives.streaming.internal.program;

import static org.apache.flink.util.Preconditions.checkArgument;

import io.flinkcollectives.Op;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.streaming.internal.exchange.EvenSplit;
import io.flinkcollectives.streaming.internal.storage.Records;
import java.io.Serializable;
import java.lang.reflect.Array;
import org.apache.flink.api.common.functions.AggregateFunction;
import org.apache.flink.api.common.functions.ReduceFunction;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.util.Collector;
import org.jspecify.annotations.Nullable;

/** allReduce, reduce and reduceScatter. Each rank's records were folded into one as they came. */
public final class Total<M, R> extends Reduction<M, M, R> {
    private static final long serialVersionUID = 1L;

    public static final int EVERY_RANK = -1;

    /** Returns what a rank emits for the total, if anything. */
    private interface Result<M, R> extends Serializable {
        void emit(@Nullable M total, int rank, int size, Collector<R> out);
    }

    private final Result<M, R> result;

    private Total(
            ReduceFunction<M> op,
            TypeInformation<M> type,
            int root,
            boolean cumulative,
            Result<M, R> result) {
        super(
                root == EVERY_RANK ? Kind.ALL_REDUCE : Kind.REDUCE,
                Math.max(0, root),
                op,
                type,
                type,
                cumulative);
        this.result = result;
    }

    public static <T> Total<T, T> reduced(
            ReduceFunction<T> op, TypeInformation<T> type, int root, boolean cumulative) {
        return new Total<>(
                op,
                type,
                root,
                cumulative,
                (total, rank, size, out) -> {
                    if (total != null) {
                        out.collect(total);
                    }
                });
    }

    public static <ACC, R> Total<ACC, R> aggregated(
            AggregateFunction<?, ACC, R> function,
            TypeInformation<ACC> type,
            int root,
            boolean cumulative) {
        return new Total<>(
                function::merge,
                type,
                root,
                cumulative,
                (total, rank, size, out) ->
                        out.collect(
                                function.getResult(
                                        total == null ? function.createAccumulator() : total)));
    }

    public static <A> Total<A, A> scattered(Op<A> op, TypeInformation<A> type, boolean cumulative) {
        return new Total<>(
                op,
                type,
                EVERY_RANK,
                cumulative,
                (total, rank, size, out) -> {
                    if (total != null) {
                        int width = op.width();
                        int length = Array.getLength(total);
                        checkArgument(
                                length % width == 0,
                                "The length %s is not a multiple of the width %s of the op %s",
                                length,
                                width,
                                op);
                        int elements = length / width;
                        int from = (int) EvenSplit.start(rank, size, elements) * width;
                        int to = (int) EvenSplit.start(rank + 1, size, elements) * width;
                        A block =
                                type.getTypeClass()
                                        .cast(
                                                Array.newInstance(
                                                        total.getClass().getComponentType(),
                                                        to - from));
                        System.arraycopy(total, from, block, 0, to - from);
                        out.collect(block);
                    }
                });
    }

    @Override
    @Nullable M prepare(Records<M> records) {
        return records.size() == 0 ? null : records.iterator().next();
    }

    @Override
    void finish(Iterable<M> records, @Nullable M total, int rank, int size, Collector<R> out) {
        result.emit(total, rank, size, out);
    }
}
