package io.flinkcollectives.internal.context;

import static org.assertj.core.api.Assertions.assertThat;

import io.flinkcollectives.Communicator;
import io.flinkcollectives.Ops;
import io.flinkcollectives.Request;
import io.flinkcollectives.spi.Kind;
import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Links;
import io.flinkcollectives.testing.OverEveryLink;
import io.flinkcollectives.testing.Scenario;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;

/** Counters that grow with a job's life, set to just below where an int would wrap. */
class LongLifeTest {
    private static final long[] EDGES = {1L << 31, 1L << 32};

    private static void set(Object owner, String counter, long value)
            throws ReflectiveOperationException {
        Field field = owner.getClass().getDeclaredField(counter);
        field.setAccessible(true);
        field.setLong(owner, value);
    }

    @OverEveryLink
    void callsAndRoundsGoOn(Links links) throws Exception {
        links.run(
                3,
                world -> {
                    for (long edge : EDGES) {
                        set(world.context(), "calls", edge - 4);
                        set(world.context().self().lanes().lane(0), "calls", edge - 4);
                        for (long round = edge - 2; round < edge + 2; round++) {
                            world.beginRound(round);
                            Scenario.of(Kind.ALL_REDUCE, 3, Elements.MATRICES, 1).check(world);
                            Scenario.of(Kind.ALL_REDUCE, 3, Elements.MATRICES, 100).check(world);
                            world.endRound();
                        }
                    }
                });
    }

    /**
     * Ranks may start calls in different orders only if no two of the communicators share a lane.
     */
    @OverEveryLink
    void splitsStillTakeTurnsAtTheLanes(Links links) throws Exception {
        links.run(
                2,
                world -> {
                    for (long edge : EDGES) {
                        set(world.context().self().lanes(), "nextTicket", edge - 3);
                        List<Communicator> all = new ArrayList<>(List.of(world));
                        while (all.size() < Lanes.COUNT) {
                            all.add(world.rank() == 0 ? 0 : all.size(), world.split(0, 0));
                        }
                        all.stream()
                                .map(Communicator::barrierAsync)
                                .toList()
                                .forEach(Request::await);
                    }
                    assertThat(world.allReduce(1, Ops.sum())).isEqualTo(2);
                });
    }
}
