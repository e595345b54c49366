package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.testing.CollectiveHarness;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.api.common.typeinfo.Types;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;

/** The feedback of 8 bits, through checkpoints and rescaling. */
class ErrorFeedbackTest {
    private static final int LENGTH = 1024;

    /** Every second value is large, and sets the step. The others are less than half a step. */
    private static float[] gradient() {
        Random random = new Random(1);
        float[] gradient = new float[LENGTH];
        for (int i = 0; i < LENGTH; i++) {
            gradient[i] = i % 2 == 0 ? 126 : random.nextFloat(0.02f, 0.1f);
        }
        return gradient;
    }

    /** Returns the averages of two rounds at each size. */
    private static List<float[]> averages(boolean restores, List<Integer> sizes) throws Exception {
        TensorAggregator<float[]> aggregator = TensorAggregator.ofFloats().withInt8("errors");
        CollectiveFunction<Long, float[]> average =
                (records, context, out) -> {
                    float[] gradient = gradient();
                    aggregator.average(context, List.of(gradient), 1);
                    out.collect(gradient);
                };
        List<float[]> averages = new ArrayList<>();
        try (var harness =
                CollectiveHarness.process(
                                sizes.get(0),
                                average,
                                Types.LONG,
                                TypeInformation.of(float[].class))
                        .withOptions(
                                new Configuration()
                                        .set(
                                                CollectiveOptions.LINK,
                                                CollectiveOptions.LinkMode.TCP))) {
            for (int size : sizes) {
                if (restores && !averages.isEmpty()) {
                    harness.restore(harness.checkpoint(), size);
                }
                for (int round = 0; round < 2; round++) {
                    List<float[]> all = harness.round(Collections.nCopies(size, List.of())).all();
                    assertThat(all).hasSize(size).containsOnly(all.get(0));
                    averages.add(all.get(0));
                }
            }
        }
        return averages;
    }

    @Test
    void aRestoreChangesNoBit() throws Exception {
        List<Integer> sizes = Collections.nCopies(5, 3);
        assertThat(averages(true, sizes)).containsExactlyElementsOf(averages(false, sizes));
    }

    /** Two rounds alone deliver none of the small values. */
    @Test
    void whatIsOwedArrivesThoughTheGroupIsOftenRescaled() throws Exception {
        List<Integer> sizes = new ArrayList<>();
        Collections.nCopies(5, List.of(3, 2, 4, 2)).forEach(sizes::addAll);
        List<float[]> averages = averages(true, sizes);
        double delivered = 0;
        double exact = 0;
        float[] gradient = gradient();
        for (float[] average : averages) {
            for (int i = 1; i < LENGTH; i += 2) {
                delivered += average[i];
                exact += gradient[i];
            }
        }
        assertThat(delivered / exact).isCloseTo(1, within(0.15));
    }
}
