package io.flinkcollectives.testing;

import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import io.flinkcollectives.CollectiveOptions;
import io.flinkcollectives.CollectiveOptions.AlgorithmChoice;
import io.flinkcollectives.Communicator;
import io.flinkcollectives.internal.communicator.ThreadGroupRunner;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.function.ObjIntConsumer;
import org.apache.flink.configuration.Configuration;

/** A group of 1 to 9 ranks drawn from a seed, with its placement, options and perhaps two sides. */
public final class RandomGroup {
    private final Random random;
    private final int[] placement;
    private final int firstSize;
    private final Configuration options;

    public RandomGroup(long seed) {
        random = new Random(new SplittableRandom(seed).nextLong());
        int size = random.nextInt(1, 10);
        Links links = pick(Links.values());
        placement =
                links == Links.MIXED ? random.ints(size, 0, 3).toArray() : links.placement(size);
        firstSize = size > 1 && random.nextInt(4) == 0 ? random.nextInt(1, size) : size;
        AlgorithmChoice[] algorithms = AlgorithmChoice.values();
        boolean forced = random.nextInt(4) < (links == Links.MEMORY ? 1 : 3);
        options =
                links.options()
                        .set(
                                CollectiveOptions.ALGORITHM,
                                forced
                                        ? algorithms[random.nextInt(1, algorithms.length)]
                                        : AlgorithmChoice.AUTO)
                        .set(CollectiveOptions.REPRODUCIBLE, random.nextInt(5) == 0);
    }

    public Random random() {
        return random;
    }

    public <T> T pick(T[] choices) {
        return choices[random.nextInt(choices.length)];
    }

    public int size() {
        return placement.length;
    }

    /** Draws each call that this group allows, so many times. */
    public List<Exchange> exchanges(int repeats) {
        return Collections.nCopies(repeats, Exchange.kinds(firstSize < size())).stream()
                .flatMap(List::stream)
                .map(kind -> Exchange.random(kind, size(), firstSize, random))
                .toList();
    }

    /** Gives each rank its communicator, and its number over both sides. */
    public void run(ObjIntConsumer<Communicator> body) {
        try {
            assertTimeoutPreemptively(
                    Duration.ofMinutes(1),
                    () ->
                            ThreadGroupRunner.call(
                                    placement,
                                    options,
                                    world -> {
                                        body.accept(
                                                firstSize < size()
                                                        ? world.splitInTwo(world.rank() < firstSize)
                                                        : world,
                                                world.rank());
                                        return true;
                                    }));
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(
                    "On the nodes " + Arrays.toString(placement) + " with " + options + ": " + e,
                    e);
        }
    }
}
