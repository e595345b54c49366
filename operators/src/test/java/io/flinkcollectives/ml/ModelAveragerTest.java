package io.flinkcollectives.ml;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.streaming.CollectiveFunction;
import io.flinkcollectives.streaming.testing.CollectiveHarness;
import java.util.List;
import org.apache.flink.api.common.typeinfo.Types;
import org.junit.jupiter.api.Test;

class ModelAveragerTest {
    @Test
    void averagesEveryPeriodByTheExamplesSinceTheLastTime() throws Exception {
        ModelAverager<double[]> averager = ModelAverager.ofDoubles("averager", 2);
        CollectiveFunction<Long, Double> function =
                (records, context, out) -> {
                    double[] model = {8.0 * context.communicator().rank()};
                    boolean averaged =
                            averager.step(context, List.of(model), context.recordCount());
                    assertThat(averaged).isEqualTo(context.round() % 2 == 1);
                    out.collect(model[0]);
                };
        List<Long> none = List.of();
        try (var harness = CollectiveHarness.process(2, function, Types.LONG, Types.DOUBLE)) {
            assertThat(harness.round(List.of(List.of(1L), List.of(1L, 1L))).all())
                    .containsExactly(0.0, 8.0);
            harness.restore(harness.checkpoint());
            assertThat(harness.round(List.of(none, List.of(1L))).all()).containsExactly(6.0, 6.0);
            // Between periods there is no rank state to stand in the way.
            harness.restore(harness.checkpoint(), 3);
            assertThat(harness.round(List.of(none, none, List.of(1L))).all())
                    .containsExactly(0.0, 8.0, 16.0);
            assertThat(harness.round(List.of(none, none, none)).all())
                    .containsExactly(16.0, 16.0, 16.0);
        }
    }
}
