package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.awaitility.Awaitility.await;

import io.flinkcollectives.Buffer;
import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import io.flinkcollectives.streaming.RoundContext;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import org.apache.flink.api.common.state.ValueState;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A placement is a text with the JVM of each rank, which the harness cannot set. */
class CompressedSumTest {
    private static final int[] LENGTHS = {3, 0, 700, 2000, 1, 901};
    private static final int LENGTH = Arrays.stream(LENGTHS).sum();

    /** A round whose only state is the error feedback, if there is any. */
    private static RoundContext feedbackRound(Communicator communicator, float[] errors) {
        ValueState<float[]> feedback =
                new ValueState<>() {
                    @Override
                    public float[] value() {
                        return errors;
                    }

                    @Override
                    public void update(float[] value) {
                        assertThat(value).isSameAs(errors);
                    }

                    @Override
                    public void clear() {
                        throw new UnsupportedOperationException();
                    }
                };
        Map<String, Object> answers =
                errors == null
                        ? Map.of("communicator", communicator)
                        : Map.of("communicator", communicator, "rankState", feedback);
        return (RoundContext)
                Proxy.newProxyInstance(
                        RoundContext.class.getClassLoader(),
                        new Class<?>[] {RoundContext.class},
                        (proxy, method, arguments) ->
                                Objects.requireNonNull(answers.get(method.getName())));
    }

    private static <R> List<R> call(String placement, ThreadGroupRunner.Body<R> body)
            throws Exception {
        return call(placement, new Configuration(), body);
    }

    private static <R> List<R> call(
            String placement, Configuration options, ThreadGroupRunner.Body<R> body)
            throws Exception {
        return ThreadGroupRunner.call(
                placement.chars().map(digit -> digit - '0').toArray(), options, body);
    }

    private static TensorAggregator<float[]> bfloat16() {
        return TensorAggregator.ofFloats().withBucketBytes(32 << 10).withBfloat16("errors");
    }

    private static float[] values(int rank, int step) {
        Random random = new Random(1000L * rank + step);
        float[] values = new float[LENGTH];
        for (int i = 0; i < LENGTH; i++) {
            values[i] = (i % 2 == 0 ? 1 : -1) * (1 + i) * random.nextFloat(1, 2);
        }
        return values;
    }

    /** Sums the values as tensors of {@link #LENGTHS}. An overlapped rank has its own order. */
    private static float[] sum(
            TensorAggregator<float[]> aggregator,
            RoundContext round,
            float[] values,
            boolean overlaps) {
        List<float[]> tensors = new ArrayList<>();
        for (int tensor = 0, at = 0; tensor < LENGTHS.length; at += LENGTHS[tensor++]) {
            tensors.add(Arrays.copyOfRange(values, at, at + LENGTHS[tensor]));
        }
        if (overlaps) {
            Aggregation<float[]> step = aggregator.startSum(round, tensors);
            IntStream.range(round.communicator().rank() % 3 * 2, LENGTHS.length)
                    .forEach(step::ready);
            round.communicator().barrier();
            step.finish();
        } else {
            aggregator.sum(round, tensors);
        }
        float[] sum = new float[LENGTH];
        for (int tensor = 0, at = 0; tensor < LENGTHS.length; at += LENGTHS[tensor++]) {
            System.arraycopy(tensors.get(tensor), 0, sum, at, LENGTHS[tensor]);
        }
        return sum;
    }

    private static double relativeError(double actual, double exact) {
        return Math.abs(actual / exact - 1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"000", "012", "000111", "010101", "0100", "01202122"})
    void givesAllRanksTheSameBitsWithinOnePercent(String placement) throws Exception {
        List<float[][]> results =
                call(
                        placement,
                        world -> {
                            TensorAggregator<float[]> aggregator = bfloat16();
                            RoundContext round = feedbackRound(world, new float[LENGTH]);
                            float[][] sums = new float[4][];
                            for (int step = 0; step < sums.length; step++) {
                                float[] own = values(world.rank(), step);
                                sums[step] = sum(aggregator, round, own, step % 2 == 0);
                            }
                            return sums;
                        });
        assertThat(results).containsOnly(results.get(0));
        for (int step = 0; step < results.get(0).length; step++) {
            double[] exact = new double[LENGTH];
            for (int rank = 0; rank < placement.length(); rank++) {
                float[] own = values(rank, step);
                Arrays.setAll(exact, i -> exact[i] + own[i]);
            }
            for (int i = 0; i < LENGTH; i++) {
                assertThat(relativeError(results.get(0)[step][i], exact[i])).isLessThan(0.01);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"000111", "010101", "0100", "001122"})
    void sendsHalfOfWhatFloatsSendBetweenJvms(String placement) throws Exception {
        List<long[]> bytes =
                call(
                        placement,
                        world -> {
                            List<float[]> model = List.of(new float[120_000]);
                            RoundContext round = feedbackRound(world, new float[120_000]);
                            var metrics = world.context().self().lanes();
                            TensorAggregator.ofFloats().sum(round, model);
                            long floats = metrics.bytesOverTcp();
                            bfloat16().sum(round, model);
                            long blocking = metrics.bytesOverTcp();
                            Aggregation<float[]> step = bfloat16().startSum(round, model);
                            step.ready(0);
                            step.finish();
                            return new long[] {
                                floats, blocking - floats, metrics.bytesOverTcp() - blocking
                            };
                        });
        double[] totals = new double[3];
        Arrays.setAll(totals, i -> bytes.stream().mapToLong(own -> own[i]).sum());
        assertThat(totals[0]).isGreaterThan(2 * 4 * 120_000);
        assertThat(totals[1] / totals[0]).isCloseTo(0.5, within(0.005));
        assertThat(totals[2] / totals[0]).isCloseTo(0.5, within(0.005));
    }

    /**
     * One JVM has values around a power of two, where rounding costs most, and feedback that pushes
     * them either way. The other has what then puts the sum just before or past a tie.
     */
    @Test
    void staysWithinOnePercentWhenAllErrorsPointOneWay() throws Exception {
        int length = 4 * 1024;
        float[][] values = new float[4][length];
        float[][] errors = new float[4][length];
        for (int i = 0; i < length; i++) {
            int step = i / 4;
            values[0][i] = 1 + step / 32768f;
            errors[0][i] = values[0][i] / (i % 2 == 0 ? 256 : -256);
            values[2][i] = (i % 4 < 2 ? 129 : 127) / 32768f;
        }
        float[] sum =
                call(
                                "0011",
                                world -> {
                                    float[] own = values[world.rank()].clone();
                                    bfloat16()
                                            .sum(
                                                    feedbackRound(world, errors[world.rank()]),
                                                    List.of(own));
                                    return own;
                                })
                        .get(0);
        double worst =
                IntStream.range(0, length)
                        .mapToDouble(
                                i -> relativeError(sum[i], (double) values[0][i] + values[2][i]))
                        .max()
                        .orElseThrow();
        assertThat(worst).isStrictlyBetween(0.0095, 0.01);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void deliversFeedbackThatWasRestoredOnAnyRank(boolean overlaps) throws Exception {
        List<float[]> results =
                call(
                        "00011",
                        world -> {
                            boolean first = world.rank() < 3;
                            float[] errors = new float[LENGTH];
                            float[] own = new float[LENGTH];
                            Arrays.fill(errors, first ? 1f / 1024 : 0);
                            Arrays.fill(own, world.rank() == 0 ? 1 + 5f / 1024 : 0);
                            RoundContext round = feedbackRound(world, errors);
                            assertThat(sum(bfloat16(), round, own, overlaps))
                                    .containsOnly(1 + 8f / 1024);
                            return errors;
                        });
        assertThat(results).allSatisfy(errors -> assertThat(errors).containsOnly(0));
    }

    @Test
    void aReadyBucketIsSummedBeforeFinish() throws Exception {
        call(
                "0011",
                world -> {
                    float[] large = new float[2000];
                    Arrays.fill(large, 1);
                    Aggregation<float[]> step =
                            bfloat16()
                                    .startSum(
                                            feedbackRound(world, new float[2001]),
                                            List.of(large, new float[1]));
                    step.ready(0);
                    await().atMost(Duration.ofMinutes(1))
                            .untilAsserted(() -> assertThat(large).containsOnly(4));
                    return step.finish();
                });
    }

    private static TensorAggregator<float[]> aggregator(Coding coding) {
        return coding == Coding.INT8 ? bfloat16().withInt8("errors") : bfloat16();
    }

    /** Several stretches on each lane, with a tiny tensor beside a huge one. */
    @ParameterizedTest
    @CsvSource({"INT8, 01", "INT8, 0100", "INT8, 012012", "BFLOAT16, 00111"})
    void averagesALargeModelOfAnyMagnitudes(Coding coding, String placement) throws Exception {
        int[] lengths = {5, 400_001, 129, 0, 1, 3000};
        float[] sizes = {1e-30f, 1, 1e37f, 1, 1e-30f, 1e-3f};
        float[] pattern = new float[lengths[1]];
        Random random = new Random(1);
        for (int i = 0; i < pattern.length; i++) {
            pattern[i] = random.nextFloat(0.5f, 1) * (random.nextBoolean() ? 1 : -1);
        }
        int ranks = placement.length();
        List<float[][]> results =
                call(
                        placement,
                        world -> {
                            var aggregator = aggregator(coding);
                            RoundContext round =
                                    feedbackRound(world, new float[Arrays.stream(lengths).sum()]);
                            float[][] model = new float[lengths.length][];
                            Arrays.setAll(model, tensor -> new float[lengths[tensor]]);
                            for (int step = 0; step < 2; step++) {
                                for (int tensor = 0; tensor < model.length; tensor++) {
                                    for (int i = 0; i < lengths[tensor]; i++) {
                                        // The first rank has no examples, and the others as many as
                                        // their number.
                                        model[tensor][i] =
                                                pattern[i] * sizes[tensor] / world.rank();
                                    }
                                }
                                var average =
                                        aggregator.startAverage(
                                                round, List.of(model), world.rank());
                                IntStream.range(0, (world.rank() + step) % 3 * 3)
                                        .forEach(average::ready);
                                average.finish();
                            }
                            return model;
                        });
        assertThat(results).allMatch(model -> Arrays.deepEquals(model, results.get(0)));
        for (int tensor = 0; tensor < lengths.length; tensor++) {
            float[] actual = results.get(0)[tensor];
            double size = sizes[tensor] * 2.0 / ranks;
            assertThat(
                            IntStream.range(0, actual.length)
                                    .mapToDouble(i -> Math.abs(actual[i] / size - pattern[i]))
                                    .max()
                                    .orElse(0))
                    .isLessThan(coding == Coding.INT8 ? 3.0 / 126 : 0.01);
        }
    }

    @ParameterizedTest
    @EnumSource
    void specialValuesAddUpAsFloatsDoAndSpoilNothingElse(Coding coding) throws Exception {
        float inf = Float.POSITIVE_INFINITY;
        float[][] own = {
            {Float.NaN, inf, inf, 1, 1, 0}, {1, 1, 1, 1, 1, 0}, {1, 1, -inf, -inf, 2, 0}
        };
        call(
                "011",
                world -> {
                    var aggregator = aggregator(coding);
                    RoundContext round = feedbackRound(world, new float[1200]);
                    float[] tensor = new float[1200];
                    for (int i = 0; i < tensor.length; i++) {
                        tensor[i] = own[world.rank()][i % 6];
                    }
                    aggregator.sum(round, List.of(tensor));
                    for (int i = 0; i < tensor.length; i += 6) {
                        assertThat(Arrays.toString(Arrays.copyOfRange(tensor, i, i + 4)))
                                .isEqualTo("[NaN, Infinity, NaN, -Infinity]");
                        assertThat(Arrays.copyOfRange(tensor, i + 4, i + 6))
                                .containsExactly(new float[] {4, 0}, within(0.05f));
                    }
                    Arrays.fill(tensor, 1);
                    aggregator.sum(round, List.of(tensor));
                    assertThat(IntStream.range(0, tensor.length))
                            .allMatch(i -> Math.abs(tensor[i] - 3) < 0.05);
                    return true;
                });
    }

    /** One JVM's small values vanish beside its own large ones, and again beside the total's. */
    @Test
    void eightBitsLoseNothingInEitherRounding() throws Exception {
        int steps = 100;
        float[] total =
                call(
                                "01223",
                                world -> {
                                    var aggregator = aggregator(Coding.INT8);
                                    RoundContext round = feedbackRound(world, new float[1024]);
                                    float[] sums = new float[1024];
                                    for (int step = 0; step < steps; step++) {
                                        float[] tensor = new float[sums.length];
                                        for (int i = 0; i < tensor.length; i++) {
                                            tensor[i] =
                                                    i % 2 == 0 ? 126 : world.rank() == 0 ? 0.3f : 0;
                                        }
                                        aggregator.sum(round, List.of(tensor));
                                        for (int i = 0; i < sums.length; i++) {
                                            sums[i] += tensor[i];
                                        }
                                    }
                                    return sums;
                                })
                        .get(0);
        for (int i = 1; i < total.length; i += 2) {
            assertThat(total[i]).isCloseTo(0.3f * steps, within(3.1f));
        }
    }

    @Test
    void aRankThatFailsHalfWayEndsBothLanesOfAll() {
        assertThatThrownBy(
                        () ->
                                call(
                                        "0011",
                                        world -> {
                                            List<float[]> model =
                                                    List.of(new float[600_000], new float[600_000]);
                                            var sum =
                                                    aggregator(Coding.INT8)
                                                            .startSum(
                                                                    feedbackRound(
                                                                            world,
                                                                            new float[1_200_000]),
                                                                    model);
                                            sum.ready(0);
                                            if (world.rank() == 3) {
                                                throw new IllegalStateException("injected");
                                            }
                                            return sum.finish();
                                        }))
                .hasMessage("injected");
    }

    @Test
    void refusesRanksWithDifferentCodings() {
        assertThatThrownBy(
                        () ->
                                call(
                                        "01",
                                        world ->
                                                sum(
                                                        aggregator(
                                                                world.rank() == 0
                                                                        ? Coding.INT8
                                                                        : Coding.BFLOAT16),
                                                        feedbackRound(world, new float[LENGTH]),
                                                        new float[LENGTH],
                                                        false)))
                .hasMessageContaining("aggregator's settings");
    }

    @Test
    void eightBitsSendLittleMoreThanAQuarter() throws Exception {
        long[] bytes =
                call(
                                "0101",
                                world -> {
                                    List<float[]> model = List.of(new float[300_000]);
                                    RoundContext round = feedbackRound(world, new float[300_000]);
                                    var metrics = world.context().self().lanes();
                                    TensorAggregator.ofFloats().sum(round, model);
                                    long floats = metrics.bytesOverTcp();
                                    aggregator(Coding.INT8).sum(round, model);
                                    long[] own = {floats, metrics.bytesOverTcp() - floats};
                                    world.allReduce(Buffer.of(own), Buffer.of(own), Ops.sum());
                                    return own;
                                })
                        .get(0);
        assertThat((double) bytes[1] / bytes[0]).isBetween(0.25, 0.265);
    }

    @ParameterizedTest
    @EnumSource
    void oneJvmRoundsNothingAndKeepsNoFeedback(Coding coding) throws Exception {
        call(
                "00",
                world -> {
                    float[] tensor = {1.0001f, 1e-9f};
                    aggregator(coding).sum(feedbackRound(world, null), List.of(tensor));
                    return assertThat(tensor).containsExactly(2.0002f, 2e-9f);
                });
    }

    @ParameterizedTest
    @EnumSource
    void aReproducibleSumHasTheSameBitsForAnyPlacement(Coding coding) throws Exception {
        List<float[]> results = new ArrayList<>();
        for (String placement : List.of("0000", "0011", "0120")) {
            results.addAll(
                    call(
                            placement,
                            new Configuration().set(CollectiveOptions.REPRODUCIBLE, true),
                            world ->
                                    sum(
                                            aggregator(coding),
                                            feedbackRound(world, new float[LENGTH]),
                                            values(world.rank(), 0),
                                            false)));
        }
        assertThat(results).containsOnly(results.get(0));
    }
}
