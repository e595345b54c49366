package io.flinkcollectives;

import io.flinkcollectives.testing.Elements;
import io.flinkcollectives.testing.RandomGroup;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.ToIntBiFunction;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.Tag;

/** Every buffer call against the oracle, each rank with its own mix of arrays, NIO and strides. */
class BufferKindsPropertiesTest {
    /** Around a tile, the size from which ranks share the work, and a few of a link's chunks. */
    private static final int[] BYTES = {8 << 10, 16 << 10, 70_000, 600_000};

    @Property(tries = 120, seed = "11", shrinking = ShrinkingMode.OFF)
    void shortBuffersMatchTheOracle(@ForAll long seed) {
        int[] lengths = {0, 1, 2, 5, 37, 100};
        check(seed, 2, (random, elements) -> lengths[random.nextInt(lengths.length)]);
    }

    @Property(tries = 25, seed = "12", shrinking = ShrinkingMode.OFF)
    void longBuffersMatchTheOracle(@ForAll long seed) {
        check(
                seed,
                1,
                (random, elements) -> {
                    int sizes = elements.bytes() < 4 ? 2 : elements.bytes() < 24 ? 3 : BYTES.length;
                    return BYTES[random.nextInt(sizes)] / elements.bytes() + random.nextInt(-1, 2);
                });
    }

    @Tag("long")
    @Property(tries = 300, seed = "13", shrinking = ShrinkingMode.OFF)
    void manyMoreMatchTheOracle(@ForAll long seed) {
        shortBuffersMatchTheOracle(seed);
        longBuffersMatchTheOracle(seed);
    }

    private static void check(long seed, int repeats, ToIntBiFunction<Random, Elements> lengths) {
        RandomGroup group = new RandomGroup(seed);
        List<Random> ranks =
                new SplittableRandom(seed).longs(group.size()).mapToObj(Random::new).toList();
        boolean plain = group.random().nextInt(3) == 0;
        BufferPropertiesTest.check(
                group,
                repeats,
                lengths,
                (scenario, rank) -> scenario.part(rank).relocate(ranks.get(rank), plain));
    }
}
