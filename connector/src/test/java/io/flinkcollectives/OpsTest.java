package io.flinkcollectives;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.Mistakes;
import io.flinkcollectives.testing.OverEveryLink;
import java.lang.reflect.Array;
import java.util.Map;
import java.util.function.IntBinaryOperator;
import java.util.function.IntFunction;
import java.util.stream.LongStream;
import org.apache.flink.util.InstantiationUtil;
import org.junit.jupiter.api.Test;

class OpsTest {
    private static final Map<Class<?>, IntFunction<Object>> NUMBERS =
            Map.of(
                    double.class,
                    i -> (double) i,
                    float.class,
                    i -> (float) i,
                    long.class,
                    i -> (long) i,
                    int.class,
                    i -> i,
                    short.class,
                    i -> (short) i,
                    char.class,
                    i -> (char) i,
                    byte.class,
                    i -> (byte) i);
    private static final Map<Op<Object>, IntBinaryOperator> ARITHMETIC =
            Map.of(
                    Ops.sum(),
                    Integer::sum,
                    Ops.product(),
                    (a, b) -> a * b,
                    Ops.min(),
                    Math::min,
                    Ops.max(),
                    Math::max);
    private static final Map<Op<Object>, IntBinaryOperator> BITWISE =
            Map.of(
                    Ops.and(),
                    (a, b) -> a & b,
                    Ops.or(),
                    (a, b) -> a | b,
                    Ops.xor(),
                    (a, b) -> a ^ b);

    private static Object array(Class<?> type, IntFunction<Object> box, int... values) {
        Object array = Array.newInstance(type, values.length);
        for (int i = 0; i < values.length; i++) {
            Array.set(array, i, box.apply(values[i]));
        }
        return array;
    }

    private static void check(
            Class<?> type, IntFunction<Object> box, Map<Op<Object>, IntBinaryOperator> ops) {
        ops.forEach(
                (op, oracle) -> {
                    assertThat(op.reduce(box.apply(6), box.apply(11)))
                            .as("%s on %s", op, type)
                            .isEqualTo(box.apply(oracle.applyAsInt(6, 11)));
                    assertThat(op.reduce(array(type, box, 6, 13, 5), array(type, box, 11, 3, 2)))
                            .as("%s on %s", op, type)
                            .isEqualTo(
                                    array(
                                            type,
                                            box,
                                            oracle.applyAsInt(6, 11),
                                            oracle.applyAsInt(13, 3),
                                            oracle.applyAsInt(5, 2)));
                });
    }

    @Test
    void builtInOpsWorkOnBoxesAndArrays() {
        NUMBERS.forEach(
                (type, box) -> {
                    check(type, box, ARITHMETIC);
                    check(
                            type,
                            box,
                            type == double.class || type == float.class ? Map.of() : BITWISE);
                });
        check(boolean.class, i -> i % 2 == 1, BITWISE);
    }

    @Test
    void aTieGoesToTheSmallerIndex() {
        NUMBERS.forEach(
                (type, box) -> {
                    Object right = array(type, box, 5, 1, 5, 9, 7, 4);
                    assertThat(Ops.minLoc().reduce(array(type, box, 5, 3, 5, 3, 2, 8), right))
                            .isEqualTo(array(type, box, 5, 1, 5, 3, 2, 8));
                    assertThat(Ops.maxLoc().reduce(array(type, box, 5, 3, 5, 3, 2, 8), right))
                            .isEqualTo(array(type, box, 5, 1, 5, 3, 7, 4));
                });
    }

    @Test
    void minAndMaxFollowMath() {
        double[] right = {Double.NaN, 1, -0.0, 0.0};
        assertThat(Ops.<double[]>min().reduce(new double[] {1, Double.NaN, 0.0, -0.0}, right))
                .isEqualTo(new double[] {Double.NaN, Double.NaN, -0.0, -0.0});
        assertThat(Ops.<double[]>max().reduce(new double[] {1, Double.NaN, 0.0, -0.0}, right))
                .isEqualTo(new double[] {Double.NaN, Double.NaN, 0.0, 0.0});
        assertThat(Ops.<Float>min().reduce(0.0f, -0.0f)).isEqualTo(Float.valueOf(-0.0f));
    }

    @Test
    void opsAreSerializable() throws Exception {
        Op<Object> copy = InstantiationUtil.clone(Elements.MATRICES.op().commutative());
        assertThat(copy.reduce(new long[] {1, 2, 3}, new long[] {4, 5, 6}))
                .isEqualTo(new long[] {4, 17, 18});
        assertThat(copy).hasToString("commutative elementWise of width 3");
    }

    @Test
    void refusesWhatItCannotCombine() {
        Map<String, Runnable> mistakes =
                Map.of(
                        "xor does not work on double", () -> Ops.xor().reduce(1.0, 2.0),
                        "String", () -> Ops.sum().reduce("a", "b"),
                        "lengths 1 and 2", () -> Ops.sum().reduce(new int[1], new int[2]),
                        "width 2", () -> Ops.minLoc().reduce(1, 2),
                        "but is 0",
                                () ->
                                        Ops.elementWise(
                                                int[].class, 0, (l, la, r, ra, o, oa, n) -> {}),
                        "String[]",
                                () ->
                                        Ops.elementWise(
                                                String[].class, 1, (l, la, r, ra, o, oa, n) -> {}));
        Mistakes.assertNamed(mistakes);
    }

    @OverEveryLink
    void reducesNumbersAndPairsOverAGroup(Links links) throws Exception {
        links.run(
                5,
                world -> {
                    int rank = world.rank();
                    assertThat(world.allReduce(rank + 1, Ops.product()).intValue()).isEqualTo(120);
                    assertThat(world.allReduce(rank / 2.0, Ops.max()).doubleValue()).isEqualTo(2.0);
                    assertThat(world.allReduce(1L << (40 + rank), Ops.or()).longValue())
                            .isEqualTo(31L << 40);
                    Buffer<double[]> pairs =
                            Buffer.of(new double[] {rank % 2, 10 - rank, rank, rank});
                    world.allReduce(pairs, pairs, Ops.maxLoc());
                    assertThat(pairs.array()).containsExactly(1, 7, 4, 4);
                });
    }

    @OverEveryLink
    void anElementWiderThanAChunkIsNeverCut(Links links) throws Exception {
        int width = 40_001;
        Op<long[]> wideSum =
                Ops.elementWise(
                                long[].class,
                                width,
                                (left, leftAt, right, rightAt, out, outAt, length) -> {
                                    assertThat(length % width).isZero();
                                    for (int i = 0; i < length; i++) {
                                        out[outAt + i] = left[leftAt + i] + right[rightAt + i];
                                    }
                                })
                        .commutative();
        links.run(
                3,
                world -> {
                    long[] values =
                            LongStream.range(0, 2L * width).map(i -> i << world.rank()).toArray();
                    world.allReduce(Buffer.of(values), Buffer.of(values), wideSum);
                    assertThat(values)
                            .isEqualTo(LongStream.range(0, 2L * width).map(i -> 7 * i).toArray());
                });
    }

    @OverEveryLink
    void aMinimumScanFoldsInNoZero(Links links) throws Exception {
        assertThat(
                        links.call(
                                3,
                                world -> {
                                    int[] own = {new int[] {5, 3, 7}[world.rank()]};
                                    int[] results = {-1, -1};
                                    world.scan(
                                            Buffer.of(own),
                                            Buffer.of(results).slice(0, 1),
                                            Ops.min());
                                    world.exclusiveScan(
                                            Buffer.of(own),
                                            Buffer.of(results).slice(1, 1),
                                            Ops.min());
                                    return results;
                                }))
                .containsExactly(new int[] {5, -1}, new int[] {3, 5}, new int[] {3, 3});
    }
}
