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

    /**
     * Sends arrays of a {@code length} in parts of {@code partLength}, which take turns among the
     * subtasks.
     */
    static DataStream<double[]> of(DataStream<double[]> arrays, int length, int partLength) {
        int size = arrays.getParallelism();
        int parts = (length + partLength - 1) / partLength;
        return arrays.flatMap(new Split(partLength), PART)
                .partitionCustom((part, subtasks) -> part % subtasks, new PartNumber())
                .flatMap(new Sum(size, parts), PART)
                .broadcast()
                .flatMap(new Join(length, partLength, parts), arrays.getType());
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

        private final double[] full;
        private double[] rest = {};
        private final Tuple3<Long, Integer, double[]> part = Tuple3.of(0L, 0, rest);

        Split(int partLength) {
            this.full = new double[partLength];
        }

        @Override
        public void flatMap(double[] array, Collector<Tuple3<Long, Integer, double[]>> out) {
            if (rest.length != array.length % full.length) {
                rest = new double[array.length % full.length];
            }
            part.f1 = 0;
            for (int from = 0; from < array.length; from += full.length, part.f1++) {
                part.f2 = from + full.length <= array.length ? full : rest;
                System.arraycopy(array, from, part.f2, 0, part.f2.length);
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
        private final int parts;
        private final Map<Long, Partial> sums = new HashMap<>();

        Sum(int size, int parts) {
            this.parts = parts;
            this.size = size;
        }

        @Override
        public void flatMap(
                Tuple3<Long, Integer, double[]> part,
                Collector<Tuple3<Long, Integer, double[]>> out) {
            Long number = part.f0 * parts + part.f1;
            Partial sum = sums.computeIfAbsent(number, absent -> new Partial(part.f2));
            double[] total = sum.values;
            double[] values = part.f2;
            if (total != values) {
                for (int i = 0; i < total.length; i++) {
                    total[i] += values[i];
                }
            }
            if (++sum.parts == size) {
                sums.remove(number);
                part.f2 = total;
                out.collect(part);
            }
        }
    }

    private static final class Join
            implements FlatMapFunction<Tuple3<Long, Integer, double[]>, double[]> {
        private static final long serialVersionUID = 1L;

        private final int length;
        private final int partLength;
        private final int parts;
        private final Map<Long, Partial> rounds = new HashMap<>();

        Join(int length, int partLength, int parts) {
            this.length = length;
            this.partLength = partLength;
            this.parts = parts;
        }

        @Override
        public void flatMap(Tuple3<Long, Integer, double[]> part, Collector<double[]> out) {
            Partial whole =
                    rounds.computeIfAbsent(part.f0, round -> new Partial(new double[length]));
            System.arraycopy(part.f2, 0, whole.values, part.f1 * partLength, part.f2.length);
            if (++whole.parts == parts) {
                rounds.remove(part.f0);
                out.collect(whole.values);
            }
        }
    }
}
