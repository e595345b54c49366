package io.flinkcollectives.examples.neural;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.examples.Examples;
import io.flinkcollectives.ml.TensorAggregator;
import io.flinkcollectives.streaming.testing.CollectiveHarness;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("long")
@Timeout(1800)
class NeuralTest {
    private static double loss(String options) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        PrintStream before = System.out;
        System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
        try {
            assertThat(Examples.run(("neural " + options).split(" "))).isZero();
        } finally {
            System.setOut(before);
        }
        Matcher result =
                Pattern.compile("loss=([0-9.]+).*").matcher(out.toString(StandardCharsets.UTF_8));
        assertThat(result.find()).isTrue();
        System.out.println(options + ": " + result.group());
        return Double.parseDouble(result.group(1));
    }

    /** A TaskManager counts as a JVM, though all are in one process. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "-p 3 -D collectives.link=tcp",
                "-p 64 -D minicluster.number-of-taskmanagers=8"
            })
    void eachCompressionEndsWithinOnePercentOfTheExactLoss(String group) {
        double exact = loss(group);
        // Guessing has a loss of 2.3.
        assertThat(exact).isLessThan(0.5).isCloseTo(loss("-p 1"), withinPercentage(1));
        for (String compression : List.of("bfloat16", "int8")) {
            assertThat(loss(group + " --compression " + compression))
                    .isNotEqualTo(exact)
                    .isCloseTo(exact, withinPercentage(1));
        }
    }

    /**
     * One of three ranks has no specimens. The loop is restored half-way on so many ranks, or not.
     */
    private static double lossAfterRestoring(int ranks) throws Exception {
        List<Specimen> specimens = LongStream.range(0, 2000).mapToObj(Specimen::of).toList();
        try (var harness =
                CollectiveHarness.iterate(
                                3,
                                40,
                                new Backpropagation(
                                        TensorAggregator.ofFloatBuffers().withInt8("errors"),
                                        32,
                                        4,
                                        40,
                                        0.1),
                                TypeInformation.of(Specimen.class),
                                TypeInformation.of(float[].class),
                                TypeInformation.of(Outcome.class))
                        .withOptions(
                                new Configuration()
                                        .set(
                                                CollectiveOptions.LINK,
                                                CollectiveOptions.LinkMode.TCP))) {
            harness.pauseAt(20)
                    .round(
                            List.of(
                                    specimens.subList(0, 500),
                                    List.of(),
                                    specimens.subList(500, 2000)));
            if (ranks > 0) {
                harness.restore(harness.checkpoint(), ranks);
            }
            return harness.resume().all().get(0).loss();
        }
    }

    @Test
    void goesOnFromACheckpointAtAnyParallelism() throws Exception {
        double uninterrupted = lossAfterRestoring(0);
        assertThat(lossAfterRestoring(3)).isEqualTo(uninterrupted);
        assertThat(lossAfterRestoring(2)).isCloseTo(uninterrupted, withinPercentage(1));
    }
}
