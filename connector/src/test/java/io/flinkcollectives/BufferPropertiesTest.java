package io.flinkcollectives;

import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.Exchange;
import io.flinkcollectives.testing.RandomGroup;
import io.flinkcollectives.testing.Scenario;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.ToIntBiFunction;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** Every buffer call against the sequential oracle, blocking and async. */
class BufferPropertiesTest {
    /** A tile, the size from which ranks share the work, and a link's chunk without its header. */
    private static final int[] BOUNDARY_BYTES = {8 << 10, 16 << 10, 4 * 65_472 - 48, 4 * 65_472};

    @Property(tries = 200, seed = "1", shrinking = ShrinkingMode.OFF)
    void shortBuffersMatchTheOracle(@ForAll long seed) {
        RandomGroup group = new RandomGroup(seed);
        int[] lengths = {0, 1, 2, group.size() - 1, group.size() + 1, 37};
        check(group, 3, (random, elements) -> lengths[random.nextInt(lengths.length)]);
    }

    @Property(tries = 40, seed = "2", shrinking = ShrinkingMode.OFF)
    void buffersAroundAChunkMatchTheOracle(@ForAll long seed) {
        check(
                new RandomGroup(seed),
                1,
                (random, elements) -> {
                    int boundaries = elements.bytes() < 8 ? 2 : BOUNDARY_BYTES.length;
                    return BOUNDARY_BYTES[random.nextInt(boundaries)] / elements.bytes()
                            + random.nextInt(-1, 2);
                });
    }

    private static void check(
            RandomGroup group, int repeats, ToIntBiFunction<Random, Elements> lengths) {
        check(group, repeats, lengths, Scenario::part);
    }

    static void check(
            RandomGroup group,
            int repeats,
            ToIntBiFunction<Random, Elements> lengths,
            BiFunction<Scenario, Integer, Scenario.Part> arguments) {
        Random random = group.random();
        List<Scenario> scenarios = new ArrayList<>();
        for (Exchange exchange : group.exchanges(repeats)) {
            Elements elements =
                    random.nextInt(3) == 0 ? Elements.MATRICES : group.pick(Elements.values());
            scenarios.add(
                    new Scenario(
                            exchange,
                            elements,
                            lengths.applyAsInt(random, elements),
                            random.nextBoolean(),
                            random.nextBoolean()));
        }
        boolean async = random.nextInt(4) == 0;
        group.run(
                (communicator, rank) -> {
                    List<Scenario.Part> parts =
                            scenarios.stream()
                                    .map(scenario -> arguments.apply(scenario, rank))
                                    .toList();
                    if (async) {
                        parts.stream()
                                .map(part -> part.start(communicator))
                                .toList()
                                .forEach(Request::await);
                    } else {
                        parts.forEach(part -> part.run(communicator));
                    }
                    parts.forEach(Scenario.Part::verify);
                });
    }
}
