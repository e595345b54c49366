package io.flinkcollectives.benchmarks.jobs;

import java.util.HashMap;
import java.util.Map;
import org.apache.flink.api.common.functions.FlatMapFunction;
import org.apache.flink.api.common.typeinfo.PrimitiveArrayTypeInfo;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.api.java.functions.KeySelector;
import org.apache.flink.api.java.tuple.Tuple3;
import org.apache.flink.streaming.api.datastream.DataStream;
import org.apache.flink.util.Collector;

/**
 * The all-reduce that a Flink user would write: split each array, {@code partitionCustom}, sum,
 * {@code broadcast}, reassemble. It reuses objects, and its rounds are pipelined.
 */
final class ShuffleAllReduce {
    /** Round, part, and that part's values. */
    private static final TypeInformation<Tuple3<Long, Integer, double[]>> PART =
            Types.TUPLE(
                    Types.LONG, Types.INT, PrimitiveArrayTypeInfo.DOUBLE_PRIMITIVE_ARRAY_TYPE_INFO);

    private ShuffleAllReduce() {}

    /** Needs arrays whose length the parallelism divides. */
    static DataStream<double[]> of(DataStream<double[]> arrays) {
        int size = arrays.getParallelism();
        return arrays.flatMap(new Split(size), PART)
                .partitionCustom((part, parts) -> part, new PartNumber())
                .flatMap(new Sum(size), PART)
                .broadcast()
                .flatMap(new Join(size), arrays.getType());
    }

    private static final class PartNumber
            implements KeySelector<Tuple3<Long, Integer, double[]>, Integer> {
        private static final long serialVersionUID = 1L;

        @Override
        public Integer getKey(Tuple3<Long, Integer, double[]> part) {
            return part.f1;
        }
    }

    private static final class Split
            implements FlatMapFunction<double[], Tuple3<Long, Integer, double[]>> {
        private static final long serialVersionUID = 1L;

        private final int size;
        private final Tuple3<Long, Integer, double[]> part = Tuple3.of(0L, 0, new double[0]);

        Split(int size) {
            this.size = size;
        }

        @Override
        public void flatMap(double[] array, Collector<Tuple3<Long, Integer, double[]>> out) {
            int length = array.length / size;
            part.f2 = part.f2.length == length ? part.f2 : new double[length];
            for (part.f1 = 0; part.f1 < size; part.f1++) {
                System.arraycopy(array, part.f1 * length, part.f2, 0, length);
                out.collect(part);
            }
            part.f0++;
        }
    }

    /** A round that has got some of its parts. */
    private static final class Partial {
        final double[] values;
        int parts;

        Partial(double[] values) {
            this.values = values;
        }
    }

    private static final class Sum
            implements FlatMapFunction<
                    Tuple3<Long, Integer, double[]>, Tuple3<Long, Integer, double[]>> {
        private static final long serialVersionUID = 1L;

        private final int size;
        private final Map<Long, Partial> rounds = new HashMap<>();

        Sum(int size) {
            this.size = size;
        }

        @Override
        public void flatMap(
                Tuple3<Long, Integer, double[]> part,
                Collector<Tuple3<Long, Integer, double[]>> out) {
            Partial sum = rounds.computeIfAbsent(part.f0, round -> new Partial(part.f2));
            double[] total = sum.values;
            double[] values = part.f2;
            if (total != values) {
                for (int i = 0; i < total.length; i++) {
                    total[i] += values[i];
                }
            }
            if (++sum.parts == size) {
                rounds.remove(part.f0);
                part.f2 = total;
                out.collect(part);
            }
        }
    }

    private static final class Join
            implements FlatMapFunction<Tuple3<Long, Integer, double[]>, double[]> {
        private static final long serialVersionUID = 1L;

        private final int size;
        private final Map<Long, Partial> rounds = new HashMap<>();

        Join(int size) {
            this.size = size;
        }

        @Override
        public void flatMap(Tuple3<Long, Integer, double[]> part, Collector<double[]> out) {
            Partial whole =
                    rounds.computeIfAbsent(
                            part.f0, round -> new Partial(new double[part.f2.length * size]));
            System.arraycopy(part.f2, 0, whole.values, part.f1 * part.f2.length, part.f2.length);
            if (++whole.parts == size) {
                rounds.remove(part.f0);
                out.collect(whole.values);
            }
        }
    }
}
