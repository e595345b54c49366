package io.flinkcollectives.it.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.examples.heat.Diffusion;
import io.flinkcollectives.examples.heat.Spot;
import io.flinkcollectives.examples.heat.Tile;
import io.flinkcollectives.streaming.testing.CollectiveHarness;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.junit.jupiter.api.Test;

class HeatRescalingITCase {
    private static final int SIDE = 23;

    /** Runs on each of the sizes in turn, for three steps each. */
    private static double[][] plate(int... sizes) throws Exception {
        List<List<Spot>> spots = new ArrayList<>(Collections.nCopies(sizes[0], List.of()));
        spots.set(0, LongStream.range(0, 9).mapToObj(Spot::of).toList());
        try (var harness =
                CollectiveHarness.iterate(
                        sizes[0],
                        30,
                        new Diffusion(SIDE),
                        TypeInformation.of(Spot.class),
                        TypeInformation.of(Tile.class),
                        TypeInformation.of(Diffusion.Strip.class))) {
            harness.pauseAt(3).round(spots);
            for (int i = 1; i < sizes.length; i++) {
                harness.restore(harness.checkpoint(), sizes[i]);
                harness.pauseAt(3 * i + 3).resume();
            }
            double[][] plate = new double[SIDE][SIDE];
            for (Diffusion.Strip strip : harness.resume().all()) {
                System.arraycopy(
                        strip.temperatures(),
                        0,
                        plate[strip.row()],
                        strip.firstColumn(),
                        strip.temperatures().length);
            }
            return plate;
        }
    }

    @Test
    void thePlateHasTheSameBitsHoweverItIsRescaled() throws Exception {
        double[][] sequential = plate(1);
        assertThat(Arrays.stream(sequential).flatMapToDouble(Arrays::stream).sum()).isPositive();
        assertThat(plate(4, 6, 1, 5, 2, 9, 3)).isDeepEqualTo(sequential);
    }
}
